//! The built files of the studio. `make studio-files` writes them, and this list.

/// Each file's name and content.
#[rustfmt::skip]
pub static FILES: &[(&str, &[u8])] = &[
    ("Clash-VF7DKOHK.js", include_bytes!("files/Clash-VF7DKOHK.js")),
    ("Code-LMMIH5WC.js", include_bytes!("files/Code-LMMIH5WC.js")),
    ("NewRule-7V6G4EAF.js", include_bytes!("files/NewRule-7V6G4EAF.js")),
    ("Review-43PASPDO.js", include_bytes!("files/Review-43PASPDO.js")),
    ("Table-COFJGBZV.js", include_bytes!("files/Table-COFJGBZV.js")),
    ("Try-YPAVT2H5.js", include_bytes!("files/Try-YPAVT2H5.js")),
    ("chunk-2SLCQCZE.js", include_bytes!("files/chunk-2SLCQCZE.js")),
    ("chunk-32Y55M4J.js", include_bytes!("files/chunk-32Y55M4J.js")),
    ("chunk-3WJSCJXH.js", include_bytes!("files/chunk-3WJSCJXH.js")),
    ("chunk-5T75QSZQ.js", include_bytes!("files/chunk-5T75QSZQ.js")),
    ("chunk-BJIJGZLA.js", include_bytes!("files/chunk-BJIJGZLA.js")),
    ("chunk-ETHLVABS.js", include_bytes!("files/chunk-ETHLVABS.js")),
    ("chunk-IWKKIMJ6.js", include_bytes!("files/chunk-IWKKIMJ6.js")),
    ("chunk-JHWPOXYR.js", include_bytes!("files/chunk-JHWPOXYR.js")),
    ("chunk-MDW5IW4V.js", include_bytes!("files/chunk-MDW5IW4V.js")),
    ("chunk-MK4MVRNZ.js", include_bytes!("files/chunk-MK4MVRNZ.js")),
    ("chunk-OINYPMCY.js", include_bytes!("files/chunk-OINYPMCY.js")),
    ("chunk-TYB4XP3A.js", include_bytes!("files/chunk-TYB4XP3A.js")),
    ("chunk-Z6L6Q6D3.js", include_bytes!("files/chunk-Z6L6Q6D3.js")),
    ("icon-QNFHET3Q.svg", include_bytes!("files/icon-QNFHET3Q.svg")),
    ("index.html", include_bytes!("files/index.html")),
    ("inter-latin-wght-normal-FEFTOWNF.woff2", include_bytes!("files/inter-latin-wght-normal-FEFTOWNF.woff2")),
    ("studio-WNEUX7SS.js", include_bytes!("files/studio-WNEUX7SS.js")),
    ("style-NZZ5Q2RW.css", include_bytes!("files/style-NZZ5Q2RW.css")),
];
