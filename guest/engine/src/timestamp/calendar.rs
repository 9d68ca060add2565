//! Turns dates into days since 1970, and back.

fn month_length(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

pub(super) fn first_day_of(year: i64) -> i64 {
    const YEAR_0_TO_1970: i64 = 719_528;
    year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400 - YEAR_0_TO_1970
}

pub(super) fn days_since_1970(year: i64, month: i64, day: i64) -> Option<i64> {
    let valid = (1..=12).contains(&month) && (1..=month_length(year, month)).contains(&day);
    valid.then(|| {
        first_day_of(year) + (1..month).map(|month| month_length(year, month)).sum::<i64>() + day - 1
    })
}

/// The year, month and day.
#[inline(always)]
pub(super) fn date_of(days_since_1970: i64) -> [u32; 3] {
    const DAYS_IN_400_YEARS: u32 = 146_097;
    // Counted from 1 March of the year -400, leap days end their years and months have a regular rhythm.
    let days = (days_since_1970 - first_day_of(0)) as u32 + DAYS_IN_400_YEARS - (31 + 29);
    let (century, in_century) = ((4 * days + 3) / DAYS_IN_400_YEARS, (4 * days + 3) % DAYS_IN_400_YEARS / 4);
    let (year, in_year) = ((4 * in_century + 3) / 1461, (4 * in_century + 3) % 1461 / 4);
    let (month, day) = ((5 * in_year + 2) / 153, (5 * in_year + 2) % 153 / 5);
    [century * 100 + year + u32::from(month >= 10) - 400, (month + 2) % 12 + 1, day + 1]
}
