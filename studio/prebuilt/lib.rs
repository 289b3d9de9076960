//! The built files of the studio. `make studio-files` writes them, and this list.

/// Each file's name and content.
#[rustfmt::skip]
pub static FILES: &[(&str, &[u8])] = &[
    ("Clash-5TFD2Y4L.js", include_bytes!("files/Clash-5TFD2Y4L.js")),
    ("Code-56OYZ6W3.js", include_bytes!("files/Code-56OYZ6W3.js")),
    ("NewRule-EBPQJJRV.js", include_bytes!("files/NewRule-EBPQJJRV.js")),
    ("Review-ZPLREFR5.js", include_bytes!("files/Review-ZPLREFR5.js")),
    ("Table-5IJOLMWC.js", include_bytes!("files/Table-5IJOLMWC.js")),
    ("Try-ENT5NDZ6.js", include_bytes!("files/Try-ENT5NDZ6.js")),
    ("chunk-6HWHGQPX.js", include_bytes!("files/chunk-6HWHGQPX.js")),
    ("chunk-DLMP4FGI.js", include_bytes!("files/chunk-DLMP4FGI.js")),
    ("chunk-FRRPTNI6.js", include_bytes!("files/chunk-FRRPTNI6.js")),
    ("chunk-GI4XELTB.js", include_bytes!("files/chunk-GI4XELTB.js")),
    ("chunk-IJP5WJUR.js", include_bytes!("files/chunk-IJP5WJUR.js")),
    ("chunk-NUEETYWV.js", include_bytes!("files/chunk-NUEETYWV.js")),
    ("chunk-O2R2ZMPM.js", include_bytes!("files/chunk-O2R2ZMPM.js")),
    ("chunk-P5FBM73B.js", include_bytes!("files/chunk-P5FBM73B.js")),
    ("chunk-R7QAHNDO.js", include_bytes!("files/chunk-R7QAHNDO.js")),
    ("chunk-S55EXLRB.js", include_bytes!("files/chunk-S55EXLRB.js")),
    ("chunk-UZ47TW3W.js", include_bytes!("files/chunk-UZ47TW3W.js")),
    ("chunk-VP2IDOD4.js", include_bytes!("files/chunk-VP2IDOD4.js")),
    ("chunk-VXVSLDPH.js", include_bytes!("files/chunk-VXVSLDPH.js")),
    ("icon-QNFHET3Q.svg", include_bytes!("files/icon-QNFHET3Q.svg")),
    ("index.html", include_bytes!("files/index.html")),
    ("inter-latin-wght-normal-FEFTOWNF.woff2", include_bytes!("files/inter-latin-wght-normal-FEFTOWNF.woff2")),
    ("studio-4FB4HUYX.js", include_bytes!("files/studio-4FB4HUYX.js")),
    ("style-NZZ5Q2RW.css", include_bytes!("files/style-NZZ5Q2RW.css")),
];
