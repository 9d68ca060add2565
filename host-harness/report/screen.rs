//! Fits prose and tables to a terminal's width, and colours them.

use std::env;
use std::io::IsTerminal;
use std::ops::Range;

use comfy_table::{CellAlignment, presets};

use crate::words::wrapped;

const WIDEST_PROSE: usize = 100;
const WIDEST_IN_FILE: usize = 132;

pub const PLAIN: &str = "0";
pub const BOLD: &str = "1";
pub const DIM: &str = "2";
pub const RED: &str = "1;31";
pub const GREEN: &str = "1;32";
pub const YELLOW: &str = "33";
pub const CYAN: &str = "36";

#[derive(Clone, Copy)]
pub struct Screen {
    /// Nothing for a pipe or a file.
    width: Option<usize>,
    has_colour: bool,
}

impl Screen {
    pub fn of(stream: &impl IsTerminal) -> Self {
        let is_plain = env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty())
            || env::var("TERM").is_ok_and(|it| it == "dumb");
        let width = comfy_table::Table::new().width().filter(|&width| width > 0 && stream.is_terminal());
        Self { width: width.map(usize::from), has_colour: stream.is_terminal() && !is_plain }
    }

    pub fn paint(self, style: &str, text: &str) -> String {
        if self.has_colour && !text.is_empty() { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
    }

    /// For a table.
    pub fn width(self) -> usize {
        self.width.unwrap_or(WIDEST_IN_FILE)
    }

    pub fn wrap(self, indent: usize, text: &str) -> Vec<String> {
        wrapped(text, self.width().min(WIDEST_PROSE).saturating_sub(indent))
    }

    pub fn paragraph(self, indent: usize, style: &str, text: &str) -> impl Iterator<Item = String> {
        self.wrap(indent, text).into_iter().map(move |line| " ".repeat(indent) + &self.paint(style, &line))
    }
}

/// Cuts what service accounts have in common, and then the middle of the longest names, until the table fits.
pub fn shorten(cells: &mut [Vec<String>], names: Range<usize>, width: usize) {
    const SHORTEST: usize = 12;
    let measure = |cells: &[Vec<String>]| -> Vec<usize> {
        let longest = |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        (0..cells[0].len()).map(longest).collect()
    };
    let is_too_wide = |widths: &[usize]| widths.iter().map(|width| width + 2).sum::<usize>() > width;
    let cuts: [fn(&str) -> Option<&str>; 2] = [
        |name| name.strip_prefix("system:serviceaccount:"),
        |name| Some(name.strip_prefix('…')?.split_once(':')?.1),
    ];
    for shorter in cuts {
        if is_too_wide(&measure(cells)) {
            for name in cells.iter_mut().map(|row| &mut row[names.start]) {
                *name = shorter(name).map_or(name.clone(), |rest| format!("…{rest}"));
            }
        }
    }
    let mut widths = measure(cells);
    while is_too_wide(&widths) {
        let Some(widest) = widths[names.clone()].iter_mut().max().filter(|widest| **widest > SHORTEST) else {
            break;
        };
        *widest -= 1;
    }
    for (cell, &width) in cells.iter_mut().flat_map(|row| row.iter_mut().zip(&widths)) {
        let characters: Vec<char> = cell.chars().collect();
        if characters.len() > width {
            let head = width / 3;
            let tail = characters.len() - (width - head - 1);
            *cell = characters[..head].iter().chain(&['…']).chain(&characters[tail..]).collect();
        }
    }
}

/// The columns `figures` are set to the right.
pub fn aligned(cells: Vec<Vec<String>>, figures: Range<usize>) -> Vec<String> {
    let mut table = comfy_table::Table::new();
    table.load_preset(presets::NOTHING).add_rows(cells);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        column.set_cell_alignment(if figures.contains(&index) {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    table.lines().collect()
}
