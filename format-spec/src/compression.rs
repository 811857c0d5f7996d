//! zstd: the reference library, or on WebAssembly one in Rust, which needs no C compiler.

pub(crate) use library::{compress, compress_streams, decompress};

#[cfg(not(target_family = "wasm"))]
mod library {
    use std::cell::RefCell;
    use std::io::{self, Write};
    use zstd::zstd_safe::{CParameter, DCtx};

    const TABLE_LEVEL: i32 = 5;

    thread_local! {
        /// Making a context queries the processor, which a virtual machine takes long to answer.
        static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    }

    pub fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
        zstd::bulk::compress(bytes, TABLE_LEVEL)
    }

    /// One frame, in which each stream of symbols has a block, and so statistics, of its own.
    pub fn compress_streams(streams: &[Vec<u8>]) -> io::Result<Vec<u8>> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
        encoder.set_pledged_src_size(Some(streams.iter().map(|s| s.len() as u64).sum()))?;
        // Short matches among such symbols are chance: they cost more than they save, and decode slowly.
        encoder.set_parameter(CParameter::MinMatch(7))?;
        for stream in streams {
            encoder.write_all(stream)?;
            encoder.flush()?;
        }
        encoder.finish()
    }

    /// Replaces `output`, and returns whether the frames hold exactly `length` bytes.
    pub fn decompress(frames: &[u8], length: usize, output: &mut Vec<u8>) -> bool {
        output.clear();
        output.reserve(length);
        CONTEXT.with_borrow_mut(|context| context.decompress(output, frames)) == Ok(length)
    }
}

#[cfg(target_family = "wasm")]
mod library {
    use ruzstd::decoding::FrameDecoder;
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};
    use std::cell::RefCell;
    use std::io;

    thread_local! {
        static CONTEXT: RefCell<FrameDecoder> = RefCell::new(FrameDecoder::new());
    }

    pub fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
        Ok(compress_to_vec(bytes, CompressionLevel::Fastest))
    }

    pub fn compress_streams(streams: &[Vec<u8>]) -> io::Result<Vec<u8>> {
        compress(&streams.concat())
    }

    pub fn decompress(frames: &[u8], length: usize, output: &mut Vec<u8>) -> bool {
        output.resize(length, 0);
        CONTEXT.with_borrow_mut(|context| context.decode_all(frames, output)).ok() == Some(length)
    }
}
