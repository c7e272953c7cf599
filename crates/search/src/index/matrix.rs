//! A bit matrix that is built a column at a time and read a row at a time.
//!
//! On disk it is pages of whole rows, each with a checksum. Pages are read, not mapped, and checked at every
//! read, so a file that is damaged or truncated under a running server can neither crash nor mislead it.

use std::fs::File;
use std::io::{self, Write};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use multiversion::multiversion;
use xxhash_rust::xxh3::xxh3_64;

/// Rows are transposed this many at a time, a cache line's worth.
const TILE: usize = 64;

pub struct MatrixBuilder {
    rows: usize,
    columns: usize,
    /// For each eight columns, a byte for each row.
    planes: Vec<u8>,
}

/// Where a matrix lies in its file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Matrix {
    offset: u64,
    pub columns: u64,
}

impl MatrixBuilder {
    pub fn new(rows: usize, most_columns: usize) -> Self {
        Self { rows, columns: 0, planes: Vec::with_capacity(rows * most_columns / 8) }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Takes a column from `marks`, and leaves them clear.
    pub fn push(&mut self, marks: &mut [u8]) {
        let start = self.columns / 8 * self.rows;
        self.planes.resize(start + self.rows, 0);
        move_marks(marks, &mut self.planes[start..], 1 << (self.columns % 8));
        self.columns += 1;
    }

    /// Writes the matrix at `*offset`, which it advances, and starts afresh. `on_row` sees each row in turn.
    pub fn flush(
        &mut self,
        out: &mut impl Write,
        offset: &mut u64,
        mut on_row: impl FnMut(&[u64]),
    ) -> io::Result<Matrix> {
        let matrix = Matrix { offset: *offset, columns: self.columns as u64 };
        let (words, rows_per_page, page_words) =
            (matrix.words(), matrix.rows_per_page(), matrix.page_words());
        self.planes.resize(words * 8 * self.rows, 0);
        let mut pages = vec![0u64; TILE / rows_per_page * page_words];
        let row_starts: [usize; TILE] =
            std::array::from_fn(|row| row / rows_per_page * page_words + row % rows_per_page * words);
        for first_row in (0..self.rows).step_by(TILE) {
            for (word, planes) in self.planes.chunks_exact(8 * self.rows).enumerate() {
                let mut tile = [[0; TILE]; 8];
                for (line, plane) in std::iter::zip(&mut tile, planes.chunks_exact(self.rows)) {
                    line.copy_from_slice(&plane[first_row..first_row + TILE]);
                }
                for (row, start) in row_starts.iter().enumerate() {
                    pages[start + word] = u64::from_le_bytes(std::array::from_fn(|plane| tile[plane][row]));
                }
            }
            row_starts.iter().for_each(|start| on_row(&pages[*start..][..words]));
            for page in pages.chunks_exact_mut(page_words) {
                page[page_words - 1] = checksum(&page[..page_words - 1], *offset);
                *offset += page_words as u64 * 8;
            }
            out.write_all(cast_slice(&pages))?;
        }
        self.planes.clear();
        self.columns = 0;
        Ok(matrix)
    }
}

impl Matrix {
    pub fn words(&self) -> usize {
        (self.columns as usize).div_ceil(64)
    }

    /// `None` if the file is damaged.
    pub fn read_row<'a>(&self, file: &File, row: usize, page: &'a mut Vec<u64>) -> Option<&'a [u64]> {
        page.resize(self.page_words(), 0);
        let offset = self.offset + (row / self.rows_per_page() * page.len() * 8) as u64;
        super::read_exact_at(file, cast_slice_mut(page), offset)?;
        let (stored, rows) = page.split_last()?;
        (*stored == checksum(rows, offset))
            .then(|| &rows[row % self.rows_per_page() * self.words()..][..self.words()])
    }

    /// A power of two up to [`TILE`], so that pages divide tiles.
    fn rows_per_page(&self) -> usize {
        (TILE / self.words().next_power_of_two()).max(1)
    }

    fn page_words(&self) -> usize {
        self.rows_per_page() * self.words() + 1
    }
}

/// With the offset mixed in, a page that has moved does not pass.
fn checksum(words: &[u64], offset: u64) -> u64 {
    xxh3_64(cast_slice(words)) ^ offset
}

#[multiversion(targets("x86_64+avx2+popcnt"))]
pub fn count_bits(words: &[u64]) -> u32 {
    words.iter().map(|word| word.count_ones()).sum()
}

#[multiversion(targets("x86_64+avx2"))]
fn move_marks(marks: &mut [u8], plane: &mut [u8], bit: u8) {
    std::iter::zip(marks, plane).for_each(|(mark, bits)| *bits |= std::mem::take(mark) & bit);
}
