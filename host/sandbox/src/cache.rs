//! Native code on disk. Whatever is wrong with the folder or a file in it costs a compile, no more.

use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use etcetera::BaseStrategy;
use wasmtime::Engine;
use wasmtime::component::Component;

const EXTENSION: &str = "cwasm";
const FOLDER_BYTES: u64 = 1 << 30;
/// How long to wait for another process that is compiling the same thing.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Entry {
    folder: PathBuf,
    key: String,
}

impl Entry {
    /// A component's entry in the cache. There is none if the folder cannot be made, or if someone else could put code
    /// in it.
    pub(crate) fn new(folder: &Path, engine: &Engine, digest: &str) -> Option<Self> {
        let folder = make_private(folder).ok()?;
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        Some(Self { folder, key: format!("{digest}-{:016x}", settings.finish()) })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(&self.key).with_extension(EXTENSION)
    }

    /// Starts from the key, so that a sound file under the wrong name is damaged too.
    fn checksum(&self) -> crc32fast::Hasher {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(self.key.as_bytes());
        checksum
    }

    #[allow(unsafe_code, reason = "wasmtime cannot check native code")]
    pub(crate) fn load(&self, engine: &Engine) -> Option<Component> {
        self.is_intact().ok()?.then_some(())?;
        // SAFETY: the file is what `store` wrote, as only this user can write to it or to the way there, and the
        // checksum holds. Files are replaced by renaming and never changed, so the mapping stays valid.
        let mapped = unsafe { Component::deserialize_file(engine, self.path()) };
        mapped.ok().or_else(|| self.load_copy(engine))
    }

    /// Loads the code from a copy in memory. No code can be mapped from a volume that is mounted `noexec`.
    #[allow(unsafe_code, reason = "wasmtime cannot check native code")]
    fn load_copy(&self, engine: &Engine) -> Option<Component> {
        let file = fs::read(self.path()).ok()?;
        let (code, stored) = file.split_last_chunk()?;
        let mut checksum = self.checksum();
        checksum.update(code);
        (checksum.finalize().to_le_bytes() == *stored).then_some(())?;
        // SAFETY: these bytes are what `store` wrote, as in `load`.
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    fn is_intact(&self) -> io::Result<bool> {
        let file = File::open(self.path())?;
        let about = file.metadata()?;
        // It may be from a time when the folder was open.
        if !is_private(&about) {
            return Ok(false);
        }
        let mut stored = [0; 4];
        let code_bytes = about.len().saturating_sub(stored.len() as u64);
        let mut code = BufReader::with_capacity(1 << 16, file).take(code_bytes);
        let mut checksum = self.checksum();
        while let chunk @ [_, ..] = code.fill_buf()? {
            checksum.update(chunk);
            let read = chunk.len();
            code.consume(read);
        }
        code.into_inner().read_exact(&mut stored)?;
        Ok(checksum.finalize().to_le_bytes() == stored)
    }

    /// Held while compiling, to spare others the same work. Nothing depends on getting it.
    pub(crate) fn lock(&self) -> Option<File> {
        let lock = File::create(self.path().with_extension("lock")).ok()?;
        let started = Instant::now();
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(50));
        }
        Some(lock)
    }

    pub(crate) fn store(&self, component: &Component) -> io::Result<()> {
        let code = component.serialize().map_err(io::Error::other)?;
        let mut checksum = self.checksum();
        checksum.update(&code);
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&code)?;
        file.write_all(&checksum.finalize().to_le_bytes())?;
        file.persist(self.path())?;
        self.drop_oldest()
    }

    fn drop_oldest(&self) -> io::Result<()> {
        let ours = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path());
        let ours = ours.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        let dated = |path: PathBuf| path.metadata().and_then(|about| Ok((about.modified()?, about.len(), path))).ok();
        let mut files: Vec<_> = ours.filter_map(dated).collect();
        files.sort();
        let mut kept = 0;
        for (_, size, path) in files.into_iter().rev() {
            kept += size;
            if kept > FOLDER_BYTES {
                _ = fs::remove_file(path.with_extension("lock"));
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// Where the system keeps this user's caches.
pub(crate) fn users_folder() -> Option<PathBuf> {
    Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir())
}

pub(crate) fn is_usable(folder: &Path) -> bool {
    make_private(folder).and_then(tempfile::tempfile_in).is_ok()
}

/// Returns the folder's real path, if nobody else can write to it or put another in its place.
#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    /// In a folder with this bit, such as `/tmp`, only an entry's owner can move it.
    const STICKY: u32 = 0o1000;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let folder = folder.canonicalize()?;
    for (height, path) in folder.ancestors().enumerate() {
        let about = path.metadata()?;
        let keeps_its_entries = height > 0 && about.mode() & STICKY != 0 && has_trusted_owner(&about);
        if !is_private(&about) && !keeps_its_entries {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
    }
    Ok(folder)
}

#[cfg(unix)]
fn has_trusted_owner(about: &fs::Metadata) -> bool {
    [0, rustix::process::geteuid().as_raw()].contains(&std::os::unix::fs::MetadataExt::uid(about))
}

#[cfg(unix)]
fn is_private(about: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;

    const WRITABLE_BY_ALL: u32 = 0o002;
    const WRITABLE_BY_GROUP: u32 = 0o020;
    let user = rustix::process::geteuid().as_raw();
    let group = rustix::process::getegid().as_raw();
    // Many systems give each user a group of their own, and let it write by default.
    let shared =
        if about.gid() == group && group == user { WRITABLE_BY_ALL } else { WRITABLE_BY_ALL | WRITABLE_BY_GROUP };
    has_trusted_owner(about) && about.mode() & shared == 0
}

/// Access lists are not read here, so only the folder that the system keeps for this user's caches will do.
#[cfg(not(unix))]
fn make_private(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let folder = folder.canonicalize()?;
    let own = users_folder().ok_or(io::ErrorKind::NotFound)?.canonicalize()?;
    if folder.starts_with(own) { Ok(folder) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

#[cfg(not(unix))]
fn is_private(_: &fs::Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_cannot_be_mapped_is_copied_if_it_is_intact() {
        let folder = tempfile::tempdir().unwrap();
        let engine = Engine::default();
        let entry = Entry::new(&folder.path().join("cache"), &engine, "digest").unwrap();
        entry.store(&Component::from_binary(&engine, &wat::parse_str("(component)").unwrap()).unwrap()).unwrap();
        assert!(entry.load_copy(&engine).is_some());
        let mut file = fs::read(entry.path()).unwrap();
        file[100] ^= 1;
        fs::write(entry.path(), file).unwrap();
        assert!(entry.load_copy(&engine).is_none());
    }
}
