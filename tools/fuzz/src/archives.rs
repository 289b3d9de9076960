//! Archives around the parts of an input.

use std::io::{Cursor, Write};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// The parts are a name and its content, in turn.
pub(crate) fn bundle(input: &[u8]) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let mut parts = input.split(|byte| *byte == 0);
    while let (Some(name), Some(content)) = (parts.next(), parts.next()) {
        let mut header = tar::Header::new_gnu();
        // The library would refuse to write the very names that must be tried, such as those with `..`.
        header.as_old_mut().name.iter_mut().zip(name).for_each(|(place, byte)| *place = *byte);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content)?;
    }
    Ok(archive.into_inner()?.finish()?)
}

/// The parts are a sheet, its styles, and its shared strings.
pub(crate) fn workbook(input: &[u8]) -> Result<Vec<u8>> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind: &str, to: &str| {
        format!(r#"<Relationships><Relationship Id="r" Type="{KINDS}/{kind}" Target="{to}"/></Relationships>"#)
    };
    let frame = [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/s.xml")),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{KINDS}"><sheets><sheet name="S" r:id="r"/></sheets></workbook>"#),
        ),
    ];
    let given = ["xl/worksheets/s.xml", "xl/styles.xml", "xl/sharedStrings.xml"].into_iter();
    let frame = frame.iter().map(|(name, text)| (*name, text.as_bytes()));
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in frame.chain(given.zip(input.split(|byte| *byte == 0))) {
        archive.start_file(name, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored))?;
        archive.write_all(content)?;
    }
    Ok(archive.finish()?.into_inner())
}
