//! Files that are compressed with gzip, in one member or several.

use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;

use crate::limits::MAX_BYTES;
use crate::table::size::check_bytes;

pub(super) const MAGIC: &[u8] = b"\x1f\x8b";

/// How much is unpacked to estimate the whole.
const SAMPLE_BYTES: u64 = 32 << 20;

pub(super) fn unpack(packed: &[u8]) -> Result<Vec<u8>, String> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::OutOfMemory => "there is not enough memory to unpack it".to_owned(),
        _ => format!("its gzip data is truncated or damaged ({error})"),
    };
    let (mut decoder, mut bytes) = (MultiGzDecoder::new(packed), Vec::new());
    decoder.by_ref().take(SAMPLE_BYTES).read_to_end(&mut bytes).map_err(failed)?;
    let used = packed.len() - decoder.get_ref().len();
    if (packed.len() / used.max(1) + 1) as u64 * SAMPLE_BYTES > MAX_BYTES {
        // What seems too large is measured first, so that refusing it takes no memory.
        let mut all = MultiGzDecoder::new(packed).take(MAX_BYTES + 1);
        check_bytes(io::copy(&mut all, &mut io::sink()).map_err(failed)?)?;
    }
    decoder.take(MAX_BYTES + 1 - SAMPLE_BYTES).read_to_end(&mut bytes).map_err(failed)?;
    check_bytes(bytes.len() as u64)?;
    bytes.shrink_to_fit();
    Ok(bytes)
}
