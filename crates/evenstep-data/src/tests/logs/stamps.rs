use super::{MILLI, samples, scan, scan_with};
use crate::tests::{assert_noted, assert_refused};
use crate::{ATTOS, DateOrder, StampUnit, parse_stamp};

/// 28 August 2025 is 55 years with 14 leap days, and then 239 days, after 1970.
const MIDNIGHT: i128 = (55 * 365 + 14 + 239) * 86_400;
const EVENING: i128 = MIDNIGHT + 17 * 3600 + 30 * 60 + 39;

#[test]
fn numbers_are_exact() {
    for (text, attos) in [
        ("0.1", ATTOS / 10),
        ("−1,5", -1500 * MILLI),
        ("7.359827000E-3", 7_359_827_000_000_000),
        ("9007199254740993", 9_007_199_254_740_993 * ATTOS),
        ("1756402240.123456789012345678", 1_756_402_240_123_456_789_012_345_678),
        ("1 234,5", 1_234_500 * MILLI),
        ("1.5e-18", 2),
        ("1.4999999999999999999999999999999999999999999999e-18", 1),
        ("1e-400", 0),
        ("0e400", 0),
    ] {
        assert_eq!(parse_stamp(text).unwrap().attos, attos, "{text}");
    }
    assert_refused(parse_stamp("1e30"), "time_unit");
}

#[test]
fn calendar_spellings_agree() {
    for text in [
        "2025-08-28T17:30:39Z",
        "2025-08-28 19:30:39+02:00",
        "2025-08-28T12:00:39-0530",
        "2025-08-28T19:30:39+02:00[Europe/Paris]",
        "2025/08/28 17:30:39.000 UTC",
        "28.08.2025 17:30:39",
        "28.08.25 17:30:39",
        "08/28/2025 5:30:39 PM",
        "8/28/25, 5:30:39\u{202f}pm",
        "28-Aug-2025 17:30:39",
        "Thu, 28 Aug 2025 17:30:39 GMT",
        "August 28, 2025 17:30:39",
        "20250828T173039",
    ] {
        assert_eq!(parse_stamp(text).unwrap().attos, EVENING * ATTOS, "{text}");
    }
    for (text, millis) in [
        ("2025-08-28", MIDNIGHT * 1000),
        ("2025-08-28 12:00 AM", MIDNIGHT * 1000),
        ("28.08.2025 17:30", (EVENING - 39) * 1000),
        ("2025-08-28 17:30:39,749", EVENING * 1000 + 749),
        ("1969-12-31T23:59:59.5", -500),
        ("2000-02-29", (30 * 365 + 7 + 59) * 86_400_000),
        ("01:02.5", 62_500),
        ("01:02", 3_720_000),
    ] {
        assert_eq!(parse_stamp(text).unwrap().attos, millis * MILLI, "{text}");
    }
    assert_refused(parse_stamp("2100-02-29"), "is not a date");
    assert_refused(parse_stamp("2025-08-28 17:30 CEST"), "is not a stamp");
    assert_refused(parse_stamp("01/02/2025"), "write the year first");
}

#[test]
fn the_unit_is_the_callers_then_the_headers() {
    for (header, unit) in [
        ("t,v", ATTOS),
        ("Time (ms),v", MILLI),
        ("millis,v", MILLI),
        ("time,v\nms,V", MILLI),
        ("t [us],v", MILLI / 1000),
        ("TimeUS,v", MILLI / 1000),
        ("#timestamp_ns,v", 1_000_000_000),
        ("seconds_of_day,v", ATTOS),
        ("time_of_day,v", ATTOS),
        ("Elapsed (min),v", 60 * ATTOS),
    ] {
        let text = format!("{header}\n3,1\n");
        assert_eq!(scan(&text).unwrap().stamps[0], 3 * unit, "{header}");
        let log = scan_with(&text, |selection| selection.units[0] = StampUnit::named("h")).unwrap();
        assert_eq!(log.stamps[0], 3 * 3600 * ATTOS);
    }
    assert_noted(&scan("t (ticks),v\n3,1\n").unwrap().notes, "were read as seconds");
}

#[test]
fn the_whole_file_settles_day_and_month() {
    let day = |text| scan(text).unwrap().stamps[0] / ATTOS / 86_400;
    assert_eq!(day("t,v\n01/02/1970,1\n13/02/1970,2\n"), 31);
    assert_eq!(day("t,v\n01/02/1970,1\n02/13/1970,2\n"), 1);
    let doubtful = "t,v\n01/02/1970,1\n";
    assert_refused(scan(doubtful), "1 February 1970 or 2 January 1970");
    assert_refused(scan(doubtful), "date_order = \"day-first\"");
    let told = scan_with(doubtful, |selection| selection.date_order = Some(DateOrder::MonthFirst));
    assert_eq!(told.unwrap().stamps[0], 86_400 * ATTOS);
    assert_refused(scan("t,v\n25/08/28,1\n"), "25 August 2028 or 28 August 2025");
    assert_refused(scan("t,v\n13/02/1970,1\n02/13/1970,2\n"), "row 3, column `t`");
}

#[test]
fn a_stamp_may_take_several_cells() {
    for text in [
        "date,time,v\n2025-08-28,17:30:39,7\n",
        "date time v\n08/28/2025 5:30:39 PM 7\n",
        "%  GPST  v\n2025/08/28 17:30:39.000 7\n",
        "When\tLevel\n2025-08-28 17:30:39\t7\n",
        "2025-08-28 19:30:39 +02:00 7\n",
    ] {
        let log = scan(text).unwrap();
        assert!(log.is_calendar);
        assert_eq!(samples(&log), [(EVENING * 1000, 7.0)], "{text}");
    }
    let named = scan_with("time,v,date\n173039,7,20250828\n", |selection| {
        selection.time = vec![2, 0];
        selection.values = vec![1];
    });
    assert_eq!(samples(&named.unwrap()), [(EVENING * 1000, 7.0)]);
}

#[test]
fn a_clock_counts_on_past_midnight() {
    let log = scan("t,v\n23:59:58,1\n00:00:01,3\n23:59:59,2\n00:00:02,4\n").unwrap();
    let expected = [(86_398_000, 1.0), (86_399_000, 2.0), (86_401_000, 3.0), (86_402_000, 4.0)];
    assert_eq!(samples(&log), expected);
    assert_noted(&log.notes, "past midnight");
    let log = scan("t,v\n59:59,1\n00:00.5,2\n").unwrap();
    assert_eq!(samples(&log), [(3_599_000, 1.0), (3_600_500, 2.0)]);
    assert_refused(scan("t,v\n20:00:00,1\n09:00:00,2\n"), "with their dates");
    let late = scan_with("t,at,v\n23:59:59,00:00:01,1\n", |selection| selection.arrival = vec![1]);
    assert_eq!(late.unwrap().lateness, 2 * ATTOS);
}

#[test]
fn kinds_of_stamp_do_not_mix() {
    assert_refused(scan("t,v\n2025-08-28,1\n5,2\n"), "not the same kind");
}
