//! The built files of the studio. `make studio-files` writes them, and this list.

/// Each file's name and content.
#[rustfmt::skip]
pub static FILES: &[(&str, &[u8])] = &[
    ("Clash-VF7DKOHK.js", include_bytes!("files/Clash-VF7DKOHK.js")),
    ("Code-YSJ3LXBT.js", include_bytes!("files/Code-YSJ3LXBT.js")),
    ("NewRule-7YUOBJDN.js", include_bytes!("files/NewRule-7YUOBJDN.js")),
    ("Review-DAIGK6Q7.js", include_bytes!("files/Review-DAIGK6Q7.js")),
    ("Table-ORXQJFUS.js", include_bytes!("files/Table-ORXQJFUS.js")),
    ("Try-RBKYEXLB.js", include_bytes!("files/Try-RBKYEXLB.js")),
    ("chunk-2SLCQCZE.js", include_bytes!("files/chunk-2SLCQCZE.js")),
    ("chunk-5T75QSZQ.js", include_bytes!("files/chunk-5T75QSZQ.js")),
    ("chunk-BJIJGZLA.js", include_bytes!("files/chunk-BJIJGZLA.js")),
    ("chunk-ETHLVABS.js", include_bytes!("files/chunk-ETHLVABS.js")),
    ("chunk-G7D4OPS4.js", include_bytes!("files/chunk-G7D4OPS4.js")),
    ("chunk-IWKKIMJ6.js", include_bytes!("files/chunk-IWKKIMJ6.js")),
    ("chunk-JCODSM6K.js", include_bytes!("files/chunk-JCODSM6K.js")),
    ("chunk-JHWPOXYR.js", include_bytes!("files/chunk-JHWPOXYR.js")),
    ("chunk-MDW5IW4V.js", include_bytes!("files/chunk-MDW5IW4V.js")),
    ("chunk-NH6WKK7L.js", include_bytes!("files/chunk-NH6WKK7L.js")),
    ("chunk-Q5IBD56L.js", include_bytes!("files/chunk-Q5IBD56L.js")),
    ("chunk-TYB4XP3A.js", include_bytes!("files/chunk-TYB4XP3A.js")),
    ("chunk-Z6L6Q6D3.js", include_bytes!("files/chunk-Z6L6Q6D3.js")),
    ("icon-QNFHET3Q.svg", include_bytes!("files/icon-QNFHET3Q.svg")),
    ("index.html", include_bytes!("files/index.html")),
    ("inter-latin-wght-normal-FEFTOWNF.woff2", include_bytes!("files/inter-latin-wght-normal-FEFTOWNF.woff2")),
    ("studio-LGRGHP6W.js", include_bytes!("files/studio-LGRGHP6W.js")),
    ("style-NZZ5Q2RW.css", include_bytes!("files/style-NZZ5Q2RW.css")),
];
