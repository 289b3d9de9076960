//! Large bytes on disk, in one file that has no name. No cleaner can remove it, and no exit leaves it behind.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, MutexGuard};

use pointsman_base::lock;

const BLOCK: usize = 64 << 10;

static SPOOL: Mutex<Spool> = Mutex::new(Spool { file: None, blocks: 0, free: Vec::new() });

struct Spool {
    file: Option<File>,
    blocks: u64,
    free: Vec<u64>,
}

/// Bytes in the spool. Their blocks are used again once this is dropped.
pub(super) struct Spooled {
    blocks: Vec<u64>,
    pub(super) bytes: usize,
}

fn spool() -> MutexGuard<'static, Spool> {
    lock(&SPOOL)
}

impl Spool {
    fn at(&mut self, block: u64) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let file = self.file.insert(file);
        file.seek(SeekFrom::Start(block * BLOCK as u64)).map(|_| file)
    }

    fn take_block(&mut self) -> u64 {
        self.free.pop().unwrap_or_else(|| {
            self.blocks += 1;
            self.blocks - 1
        })
    }
}

impl Spooled {
    pub(super) fn new(bytes: &[u8]) -> io::Result<Self> {
        let mut spooled = Self { blocks: Vec::new(), bytes: bytes.len() };
        for piece in bytes.chunks(BLOCK) {
            let mut spool = spool();
            let block = spool.take_block();
            spooled.blocks.push(block);
            spool.at(block)?.write_all(piece)?;
        }
        Ok(spooled)
    }

    pub(super) fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.bytes];
        for (piece, block) in bytes.chunks_mut(BLOCK).zip(&self.blocks) {
            spool().at(*block)?.read_exact(piece)?;
        }
        Ok(bytes)
    }
}

impl Drop for Spooled {
    fn drop(&mut self) {
        spool().free.append(&mut self.blocks);
    }
}
