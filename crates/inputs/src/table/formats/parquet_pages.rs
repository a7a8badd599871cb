//! A check on the pages of a Parquet column, before the library decodes them.

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};

/// The library allocates for the length that a dictionary states. If that is billions the process
/// aborts, which unlike a panic cannot be caught.
pub(super) struct CheckedPages(pub(super) Box<dyn PageReader>);

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.0.get_next_page()? {
            // No value takes less than a byte, but for the two of a boolean.
            Some(Page::DictionaryPage { buf, num_values, .. })
                if num_values as usize > buf.len() + 1 =>
            {
                Err(ParquetError::General("a dictionary is shorter than it states".into()))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.0.at_record_boundary()
    }
}

impl Iterator for CheckedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
