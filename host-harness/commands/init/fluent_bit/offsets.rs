//! Writes the empty database in which `tail` keeps its offsets, so that it can follow rotated files.
//!
//! Fluent Bit deletes a file's offset once it is done with a rotation. If its `path` also matches rotated files,
//! it then ships that file again from its start. No setting prevents that, but a trigger in its database does.

use crate::doctor::KEEP_OFFSETS_TRIGGER;

const TABLE: &str = "in_tail_files";

/// As Fluent Bit 4.1.2 creates it. Later releases add their own columns.
const COLUMNS: &str = "id INTEGER PRIMARY KEY, name TEXT NOT NULL, offset INTEGER, inode INTEGER, \
                       created INTEGER, rotated INTEGER DEFAULT 0";

/// The row stays as that of an ordinary file, so it goes when the file does.
const ACTION: &str = "WHEN old.rotated = 1 BEGIN UPDATE in_tail_files SET rotated = 0 WHERE id = old.id; \
                      SELECT RAISE(IGNORE); END";

const PAGE_BYTES: usize = 4096;
const HEADER_BYTES: usize = 100;

/// An SQLite file of two pages: the schema, and the empty table.
pub fn new_database() -> Vec<u8> {
    let table = format!("CREATE TABLE {TABLE} ({COLUMNS})");
    let trigger = format!("CREATE TRIGGER {KEEP_OFFSETS_TRIGGER} BEFORE DELETE ON {TABLE} {ACTION}");
    let rows =
        [schema_row("table", TABLE, 2, &table), schema_row("trigger", KEEP_OFFSETS_TRIGGER, 0, &trigger)];
    let mut file = [leaf_page(HEADER_BYTES, &rows), leaf_page(0, &[])].concat();
    file[..16].copy_from_slice(b"SQLite format 3\0");
    file[16..18].copy_from_slice(&(PAGE_BYTES as u16).to_be_bytes());
    // The versions for writing and reading, no reserved bytes, and three fractions that never vary.
    file[18..24].copy_from_slice(&[1, 1, 0, 64, 32, 32]);
    // The schema's format, and UTF-8.
    (file[47], file[59]) = (4, 1);
    file
}

fn schema_row(kind: &str, name: &str, root_page: u8, sql: &str) -> Vec<u8> {
    const ONE_BYTE: usize = 1;
    let text = |text: &str| 13 + 2 * text.len();
    let types = [text(kind), text(name), text(TABLE), ONE_BYTE, text(sql)].map(varint).concat();
    let values = [kind.as_bytes(), name.as_bytes(), TABLE.as_bytes(), &[root_page], sql.as_bytes()].concat();
    [varint(1 + types.len()), types, values].concat()
}

/// A page of a table, whose own header starts at `start`. Its rows fill it from the end.
fn leaf_page(start: usize, rows: &[Vec<u8>]) -> Vec<u8> {
    const TABLE_LEAF: u8 = 13;
    let (mut page, mut end, mut places) = (vec![0; PAGE_BYTES], PAGE_BYTES, Vec::new());
    for (row, id) in rows.iter().zip(1..) {
        let cell = [&varint(row.len()), &varint(id), &row[..]].concat();
        end -= cell.len();
        page[end..][..cell.len()].copy_from_slice(&cell);
        places.extend((end as u16).to_be_bytes());
    }
    let header =
        [&[TABLE_LEAF, 0, 0, 0, rows.len() as u8][..], &(end as u16).to_be_bytes(), &[0], &places].concat();
    page[start..][..header.len()].copy_from_slice(&header);
    page
}

/// For numbers of up to 14 bits.
fn varint(number: usize) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { vec![0x80 | (number >> 7) as u8, number as u8 & 0x7f] }
}
