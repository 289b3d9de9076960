//! The built files of the studio. `make studio-files` writes them, and this list.

/// Each file's name and content.
#[rustfmt::skip]
pub static FILES: &[(&str, &[u8])] = &[
    ("Clash-BQ3LSMVU.js", include_bytes!("files/Clash-BQ3LSMVU.js")),
    ("Code-Q3S5JOWP.js", include_bytes!("files/Code-Q3S5JOWP.js")),
    ("NewRule-NATREUWH.js", include_bytes!("files/NewRule-NATREUWH.js")),
    ("Review-GHGSLC7I.js", include_bytes!("files/Review-GHGSLC7I.js")),
    ("Table-RZ55I5DF.js", include_bytes!("files/Table-RZ55I5DF.js")),
    ("Try-33NJELKR.js", include_bytes!("files/Try-33NJELKR.js")),
    ("chunk-6UDTIIRP.js", include_bytes!("files/chunk-6UDTIIRP.js")),
    ("chunk-BYWE46D6.js", include_bytes!("files/chunk-BYWE46D6.js")),
    ("chunk-IYTAA57Q.js", include_bytes!("files/chunk-IYTAA57Q.js")),
    ("chunk-KV4V7S4Q.js", include_bytes!("files/chunk-KV4V7S4Q.js")),
    ("chunk-OSL3YMJD.js", include_bytes!("files/chunk-OSL3YMJD.js")),
    ("chunk-PLZR7MFQ.js", include_bytes!("files/chunk-PLZR7MFQ.js")),
    ("chunk-RMGNDCWI.js", include_bytes!("files/chunk-RMGNDCWI.js")),
    ("chunk-TRLDD352.js", include_bytes!("files/chunk-TRLDD352.js")),
    ("chunk-UOFCP7DL.js", include_bytes!("files/chunk-UOFCP7DL.js")),
    ("chunk-WEZE5FEF.js", include_bytes!("files/chunk-WEZE5FEF.js")),
    ("chunk-XCEBFQJD.js", include_bytes!("files/chunk-XCEBFQJD.js")),
    ("chunk-XFFXVGMA.js", include_bytes!("files/chunk-XFFXVGMA.js")),
    ("chunk-YII7KSXK.js", include_bytes!("files/chunk-YII7KSXK.js")),
    ("icon-QNFHET3Q.svg", include_bytes!("files/icon-QNFHET3Q.svg")),
    ("index.html", include_bytes!("files/index.html")),
    ("inter-latin-wght-normal-FEFTOWNF.woff2", include_bytes!("files/inter-latin-wght-normal-FEFTOWNF.woff2")),
    ("studio-XC2TAY3C.js", include_bytes!("files/studio-XC2TAY3C.js")),
    ("style-NZZ5Q2RW.css", include_bytes!("files/style-NZZ5Q2RW.css")),
];
