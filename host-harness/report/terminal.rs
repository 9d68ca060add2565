//! Lays the view out for a terminal.

use std::env;
use std::io::IsTerminal;

use comfy_table::{CellAlignment, presets};

use super::tables::{Role, Table};
use super::view::{Card, View};

pub const ROWS: usize = 5;
const WIDEST_PROSE: usize = 100;
const WIDEST_IN_FILE: usize = 132;
const BAR_CELLS: usize = 10;

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "1;31";
const GREEN: &str = "1;32";
const YELLOW: &str = "33";
const CYAN: &str = "36";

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

    fn paint(self, style: &str, text: &str) -> String {
        if self.has_colour && !text.is_empty() { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
    }

    fn wrap(self, indent: usize, text: &str) -> Vec<String> {
        let width = self.width.unwrap_or(WIDEST_PROSE).min(WIDEST_PROSE).saturating_sub(indent);
        crate::words::wrapped(text, width)
    }

    fn paragraph(self, indent: usize, style: &str, text: &str) -> impl Iterator<Item = String> {
        self.wrap(indent, text).into_iter().map(move |line| " ".repeat(indent) + &self.paint(style, &line))
    }
}

pub fn render(view: &View, screen: Screen) -> String {
    let mut lines = vec![screen.paint(BOLD, &view.title)];
    lines.extend(screen.paragraph(0, DIM, &view.subtitle));
    // A terminal is left showing the end, so the report builds up to what matters most.
    for table in view.tables.iter().filter(|table| table.role != Role::Detail) {
        lines.extend([String::new(), screen.paint(BOLD, &table.title)]);
        lines.extend(table_lines(table, screen));
    }
    if !view.verdict.is_empty() {
        lines.extend([String::new(), screen.paint(BOLD, &format!("Findings: {}", view.verdict))]);
    }
    for (index, card) in view.cards.iter().enumerate() {
        lines.extend((index > 0).then(String::new));
        lines.extend(card_lines(card, screen));
    }
    if view.more_cards > 0 {
        lines.push(format!("\n  And {} more, in --json.", view.more_cards));
    }
    lines.push(String::new());
    lines.extend(screen.paragraph(0, GREEN, &view.headline));
    lines.extend(totals(view, screen));
    lines.push(String::new());
    lines.extend(screen.paragraph(2, DIM, &view.projection));
    lines.extend(view.notes.iter().flat_map(|note| screen.paragraph(2, YELLOW, note)));
    if !view.next_steps.is_empty() {
        lines.extend([String::new(), screen.paint(BOLD, "Next")]);
        let step = |(command, what)| format!("  {}  {what}", screen.paint(CYAN, &format!("{command:40}")));
        lines.extend(view.next_steps.iter().copied().map(step));
    }
    lines.join("\n") + "\n"
}

fn card_lines(card: &Card, screen: Screen) -> Vec<String> {
    const INDENT: usize = 10;
    let style = match card.severity {
        "flood" => RED,
        "minor" => YELLOW,
        _ => GREEN,
    };
    let label = screen.paint(style, &format!("{:>6}", card.severity.to_uppercase()));
    let trend = if card.trend.is_empty() { String::new() } else { format!(" ({})", card.trend) };
    let mut lines =
        vec![format!("  {label}  {}{}", screen.paint(BOLD, &card.title), screen.paint(style, &trend))];
    for (label, style, text) in [
        ("who", CYAN, &*card.user),
        ("what", "0", &card.evidence),
        ("cost", "0", &card.cost),
        ("fix", "0", card.fix),
    ] {
        for (index, line) in screen.wrap(INDENT, text).iter().enumerate() {
            let label = if index == 0 { label } else { "" };
            lines.push(format!(
                "  {}  {}",
                screen.paint(DIM, &format!("{label:>6}")),
                screen.paint(style, line)
            ));
        }
    }
    lines
}

fn totals(view: &View, screen: Screen) -> Vec<String> {
    let header = ["", "Events", "Bytes", "Bytes a month", "Cost a month"].map(String::from).into();
    let rows = view.totals.iter().map(|it| {
        [it.label, &it.events, &it.bytes, &it.bytes_per_month, &it.dollars_per_month].map(String::from).into()
    });
    let lines = aligned(std::iter::once(header).chain(rows).collect(), 1);
    with_bars(lines, view.totals.iter().map(|total| total.share), 2 * BAR_CELLS, screen)
}

fn table_lines(table: &Table, screen: Screen) -> Vec<String> {
    let header = table.names.iter().chain(&table.figures).map(|title| title.to_string()).collect();
    let rows = table.rows.iter().map(|row| [&row.names[..], &row.figures].concat());
    let mut cells: Vec<Vec<String>> = std::iter::once(header).chain(rows).collect();
    shorten(&mut cells, table.names.len(), screen.width.unwrap_or(WIDEST_IN_FILE));
    with_bars(aligned(cells, table.names.len()), table.rows.iter().map(|row| row.bar), BAR_CELLS, screen)
}

/// Cuts what service accounts have in common, and then the middle of the longest names, until the table fits.
fn shorten(cells: &mut [Vec<String>], names: usize, width: usize) {
    const SHORTEST: usize = 12;
    let measure = |cells: &[Vec<String>]| -> Vec<usize> {
        let longest = |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        (0..cells[0].len()).map(longest).collect()
    };
    let is_too_wide = |widths: &[usize]| widths.iter().map(|width| width + 2).sum::<usize>() > width;
    if is_too_wide(&measure(cells)) {
        for row in cells.iter_mut() {
            if let Some(account) = row[0].strip_prefix("system:serviceaccount:") {
                row[0] = format!("…{account}");
            }
        }
    }
    let mut widths = measure(cells);
    while is_too_wide(&widths) {
        let Some(widest) = widths[..names].iter_mut().max().filter(|widest| **widest > SHORTEST) else {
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

fn aligned(cells: Vec<Vec<String>>, names: usize) -> Vec<String> {
    let mut table = comfy_table::Table::new();
    table.load_preset(presets::NOTHING).add_rows(cells);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        column.set_cell_alignment(if index < names { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.lines().collect()
}

/// Dims the header, and draws a bar after each row if there is room.
fn with_bars(
    mut lines: Vec<String>,
    percents: impl Iterator<Item = f64>,
    cells: usize,
    screen: Screen,
) -> Vec<String> {
    let room = screen.width.unwrap_or(WIDEST_IN_FILE).saturating_sub(lines[0].chars().count() + 2);
    lines[0] = screen.paint(DIM, &lines[0]);
    if room >= cells / 2 {
        for (line, percent) in lines[1..].iter_mut().zip(percents) {
            let eighths = ((percent / 100.0 * (8 * cells.min(room)) as f64).round() as usize).max(1);
            let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
            line.extend(["  ", &screen.paint(CYAN, &bar)]);
        }
    }
    lines
}
