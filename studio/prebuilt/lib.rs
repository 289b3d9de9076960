//! The built files of the studio. `make studio-files` writes them, and this list.

/// Each file's name and content.
#[rustfmt::skip]
pub static FILES: &[(&str, &[u8])] = &[
    ("Clash-QE7LWHRU.js", include_bytes!("files/Clash-QE7LWHRU.js")),
    ("Code-AOX3YX5L.js", include_bytes!("files/Code-AOX3YX5L.js")),
    ("NewRule-IIIRD2TI.js", include_bytes!("files/NewRule-IIIRD2TI.js")),
    ("Review-MIUYUQAS.js", include_bytes!("files/Review-MIUYUQAS.js")),
    ("Table-KVZS7VWV.js", include_bytes!("files/Table-KVZS7VWV.js")),
    ("Try-UTUR67UG.js", include_bytes!("files/Try-UTUR67UG.js")),
    ("chunk-FRRPTNI6.js", include_bytes!("files/chunk-FRRPTNI6.js")),
    ("chunk-GXPJAZFG.js", include_bytes!("files/chunk-GXPJAZFG.js")),
    ("chunk-HVAHV6AU.js", include_bytes!("files/chunk-HVAHV6AU.js")),
    ("chunk-IVWRSQPW.js", include_bytes!("files/chunk-IVWRSQPW.js")),
    ("chunk-KLJHZDAD.js", include_bytes!("files/chunk-KLJHZDAD.js")),
    ("chunk-NUEETYWV.js", include_bytes!("files/chunk-NUEETYWV.js")),
    ("chunk-O2R2ZMPM.js", include_bytes!("files/chunk-O2R2ZMPM.js")),
    ("chunk-P5FBM73B.js", include_bytes!("files/chunk-P5FBM73B.js")),
    ("chunk-R7QAHNDO.js", include_bytes!("files/chunk-R7QAHNDO.js")),
    ("chunk-S55EXLRB.js", include_bytes!("files/chunk-S55EXLRB.js")),
    ("chunk-VP2IDOD4.js", include_bytes!("files/chunk-VP2IDOD4.js")),
    ("chunk-VXVSLDPH.js", include_bytes!("files/chunk-VXVSLDPH.js")),
    ("chunk-Z7RGWAIG.js", include_bytes!("files/chunk-Z7RGWAIG.js")),
    ("icon-QNFHET3Q.svg", include_bytes!("files/icon-QNFHET3Q.svg")),
    ("index.html", include_bytes!("files/index.html")),
    ("inter-latin-wght-normal-FEFTOWNF.woff2", include_bytes!("files/inter-latin-wght-normal-FEFTOWNF.woff2")),
    ("studio-J5VLPFXG.js", include_bytes!("files/studio-J5VLPFXG.js")),
    ("style-NZZ5Q2RW.css", include_bytes!("files/style-NZZ5Q2RW.css")),
];
