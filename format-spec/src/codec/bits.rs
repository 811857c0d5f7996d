//! Fields packed from the lowest bit of each byte up.

/// One unaligned load or store reaches this many bits from any bit.
pub const MAX_FIELD_BITS: u32 = 56;

#[inline(always)]
pub fn mask(bits: u32) -> u64 {
    (1 << bits) - 1
}

#[inline(always)]
pub fn bit_length(value: u32) -> u32 {
    u32::BITS - value.leading_zeros()
}

#[inline(always)]
pub fn zigzag(value: i32) -> u32 {
    (value << 1 ^ value >> 31) as u32
}

#[inline(always)]
pub fn unzigzag(code: u64) -> u64 {
    code >> 1 ^ (code & 1).wrapping_neg()
}

/// Reads zeros past the end, so that its callers need no error path: ask [`Self::is_at_end`] after.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    cursor: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, cursor: 0 }
    }

    pub fn at(words: &'a [u32], bit: usize) -> Self {
        Self { bytes: bytemuck::cast_slice(words), cursor: bit }
    }

    /// The next [`MAX_FIELD_BITS`] bits, or a few more.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        #[cold]
        fn last_bytes(bytes: &[u8], at: usize) -> [u8; 8] {
            std::array::from_fn(|i| bytes.get(at + i).copied().unwrap_or(0))
        }
        let at = self.cursor / 8;
        let window = match self.bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
            Some(window) => *window,
            None => last_bytes(self.bytes, at),
        };
        u64::from_le_bytes(window) >> (self.cursor % 8)
    }

    #[inline(always)]
    pub fn skip(&mut self, bits: u32) {
        self.cursor += bits as usize;
    }

    #[inline(always)]
    pub fn take(&mut self, bits: u32) -> u64 {
        let value = self.peek() & mask(bits);
        self.skip(bits);
        value
    }

    #[inline]
    pub fn number(&mut self) -> u32 {
        let length = (self.take(6) as u32).min(32);
        (self.take(length.saturating_sub(1)) | 1 << length >> 1) as u32
    }

    /// For a hot loop, which then hands it to [`Self::resume`]. `None` within [`RUN_BYTES`] of the end.
    #[inline(always)]
    pub fn run(&self) -> Option<Run<'a>> {
        let bytes = self.bytes.get(self.cursor / 8..).and_then(<[u8]>::first_chunk)?;
        Some(Run { bytes, cursor: self.cursor as u16 % 8 })
    }

    #[inline(always)]
    pub fn resume(&mut self, run: Run) {
        self.cursor = self.cursor / 8 * 8 + usize::from(run.cursor);
    }

    /// The bytes after the last that a bit was read from.
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.cursor.div_ceil(8)..).unwrap_or_default()
    }

    pub fn is_at_end(&self) -> bool {
        self.cursor.div_ceil(8) == self.bytes.len()
    }
}

/// What a [`Run`] may look at.
pub const RUN_BYTES: usize = u16::MAX as usize / 8 + 8;

/// Reads the bits of one cluster. Any cursor is within its bytes, which spares the checks.
pub struct Run<'a> {
    bytes: &'a [u8; RUN_BYTES],
    cursor: u16,
}

impl Run<'_> {
    /// The next [`MAX_FIELD_BITS`] bits, or a few more.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let window = &self.bytes[usize::from(self.cursor) / 8..][..8];
        u64::from_le(bytemuck::pod_read_unaligned(window)) >> (self.cursor % 8)
    }

    #[inline(always)]
    pub fn skip(&mut self, bits: u16) {
        self.cursor = self.cursor.wrapping_add(bits);
    }
}

/// Writes into a buffer that has eight bytes to spare, which it may overwrite.
pub struct BitWriter<'a> {
    bytes: &'a mut [u8],
    at: usize,
    pending: u64,
    pending_bits: u32,
}

impl<'a> BitWriter<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self { bytes, at: 0, pending: 0, pending_bits: 0 }
    }

    /// `value` must fit `bits`, at most [`MAX_FIELD_BITS`].
    #[inline(always)]
    pub fn put(&mut self, value: u64, bits: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += bits;
        self.bytes[self.at..self.at + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.at += self.pending_bits as usize / 8;
        self.pending >>= self.pending_bits & !7;
        self.pending_bits %= 8;
    }

    /// Its length in six bits, then its bits below the highest.
    pub fn number(&mut self, value: u32) {
        let length = bit_length(value);
        let low_bits = length.saturating_sub(1);
        self.put(length.into(), 6);
        self.put(u64::from(value) & mask(low_bits), low_bits);
    }

    /// The bytes that hold a written bit.
    pub fn finish(self) -> &'a [u8] {
        &self.bytes[..self.at + usize::from(self.pending_bits > 0)]
    }
}
