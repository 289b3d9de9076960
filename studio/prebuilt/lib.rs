//! The built files of the studio. `make studio-files` writes them, and this list.

/// Each file's name and content.
#[rustfmt::skip]
pub static FILES: &[(&str, &[u8])] = &[
    ("Clash-7RIY2R2E.js", include_bytes!("files/Clash-7RIY2R2E.js")),
    ("Code-ULM2FDCK.js", include_bytes!("files/Code-ULM2FDCK.js")),
    ("NewRule-3CR66FO2.js", include_bytes!("files/NewRule-3CR66FO2.js")),
    ("Review-TG2UFAZ6.js", include_bytes!("files/Review-TG2UFAZ6.js")),
    ("Table-DTCJG443.js", include_bytes!("files/Table-DTCJG443.js")),
    ("Try-QKSQUS2M.js", include_bytes!("files/Try-QKSQUS2M.js")),
    ("chunk-3SLHE666.js", include_bytes!("files/chunk-3SLHE666.js")),
    ("chunk-EJVRYXQG.js", include_bytes!("files/chunk-EJVRYXQG.js")),
    ("chunk-ESAKV7LQ.js", include_bytes!("files/chunk-ESAKV7LQ.js")),
    ("chunk-HSI4KNS3.js", include_bytes!("files/chunk-HSI4KNS3.js")),
    ("chunk-K7KCIITP.js", include_bytes!("files/chunk-K7KCIITP.js")),
    ("chunk-KBRSRKXO.js", include_bytes!("files/chunk-KBRSRKXO.js")),
    ("chunk-LBYAZPLH.js", include_bytes!("files/chunk-LBYAZPLH.js")),
    ("chunk-MU5VVH7V.js", include_bytes!("files/chunk-MU5VVH7V.js")),
    ("chunk-RP2E3RA6.js", include_bytes!("files/chunk-RP2E3RA6.js")),
    ("chunk-TIME6DUU.js", include_bytes!("files/chunk-TIME6DUU.js")),
    ("chunk-X2O4C76L.js", include_bytes!("files/chunk-X2O4C76L.js")),
    ("chunk-X43BXXWT.js", include_bytes!("files/chunk-X43BXXWT.js")),
    ("chunk-XJ4GOEDJ.js", include_bytes!("files/chunk-XJ4GOEDJ.js")),
    ("icon-QNFHET3Q.svg", include_bytes!("files/icon-QNFHET3Q.svg")),
    ("index.html", include_bytes!("files/index.html")),
    ("inter-latin-wght-normal-FEFTOWNF.woff2", include_bytes!("files/inter-latin-wght-normal-FEFTOWNF.woff2")),
    ("studio-YTL3MKL5.js", include_bytes!("files/studio-YTL3MKL5.js")),
    ("style-25VB5WYW.css", include_bytes!("files/style-25VB5WYW.css")),
];
