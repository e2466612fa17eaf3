//! Finding a log's clock: its column, its unit, and whether it starts again.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{MILLI, Saved, samples, scan, scan_with};
use crate::tests::{assert_noted, assert_refused};
use crate::{ATTOS, StampUnit, time_unit};

#[test]
fn the_column_with_the_best_claim_holds_the_stamps() {
    for (text, column, has_note) in [
        ("speed,time\n2,0\n0,1\n3,2\n", 1, false),
        ("speed,time\n0,0\n2,1\n3,2\n", 1, true),
        ("speed,time\n2,2\n0,1\n3,0\n", 1, false),
        ("sensor,value,timestamp\nimu,5,0\nimu,4,1\n", 2, false),
        ("T,time\n20,0\n21,1\n", 1, true),
        ("v,millis\n2,0\n0,10\n3,20\n", 1, true),
        ("v,when\n2,2025-08-28\n0,2025-08-29\n3,2025-08-30\n", 1, true),
        (",time,v\n0,0.5,1\n1,0.6,2\n", 1, true),
        (",,t,v\n,,0,1\n,,1,2\n", 2, false),
        ("t,lap_time\n0,5\n1,6\n", 0, false),
        ("millis,time\n0,5\n1,6\n", 0, false),
        ("x,T (K)\n0,5\n1,6\n", 0, false),
        (",T\n2025-08-28,20\n2025-08-29,21\n", 0, false),
        ("x,Ts (°C)\n0,5\n1,6\n", 0, false),
        ("t (°C),time (s)\n9,0\n4,1\n7,2\n", 1, false),
        ("index,t_min,time\n0,9,0\n1,4,1\n2,7,2\n", 2, true),
        ("ms,T\n0,20\n2000,21\n1000,22\n3000,23\n", 0, false),
        ("Tid,t\n0,20\n2,23\n4,24\n", 0, true),
        ("speed,t\n0,0\n3,2\n4,4\n", 1, true),
        (",T,P\n0,20,5\n1,21,5\n", 0, true),
        ("No.,Fecha,T\n1,2025-08-28,20\n2,2025-08-29,21\n", 1, true),
        ("UTC,v\n1,2\n2,3\n", 0, false),
        ("fuel,time\n0,9\n1,4\n2,7\n", 0, true),
    ] {
        let found = Saved::new(text).open().unwrap().default_time(&[]);
        assert_eq!((found.index, found.note.is_some()), (column, has_note), "{text}");
    }
    let measured = Saved::new("distance,time\n0,0\n2,1\n").open().unwrap();
    assert_eq!(measured.default_time(&[1]).index, 0);
}

#[test]
fn a_headings_factor_scales_its_unit() {
    for (heading, unit) in [
        ("Time (10 ms)", 10 * MILLI),
        ("Time [100us]", MILLI / 10),
        ("t (0.1 s)", 100 * MILLI),
        ("t (1e-3 s)", MILLI),
        ("t (100 ns ticks)", MILLI / 10_000),
        ("time_10ms", 10 * MILLI),
        ("time_5s", 5 * ATTOS),
        ("time_2_ms", MILLI),
        ("t1_ms", MILLI),
        ("TimeOfDayMs", MILLI),
        ("day_time", ATTOS),
        ("t (ms since 1970)", MILLI),
    ] {
        assert_eq!(scan(&format!("{heading},v\n3,1\n")).unwrap().stamps[0], 3 * unit, "{heading}");
    }
    assert_eq!(scan("t,v\n(10 ms),(V)\n3,1\n").unwrap().stamps[0], 30 * MILLI);
    for heading in [
        "t (1/10 s)",
        "t (ms*10)",
        "t (s/100)",
        "t (x10 ms)",
        "t (10^-3 s)",
        "time_10_ms",
        "time10ms",
    ] {
        let text = format!("{heading},v\n3,1\n");
        assert_refused(scan(&text), "time_unit");
        let told = scan_with(&text, |selection| selection.units[0] = StampUnit::named("10 ms"));
        assert_eq!(told.unwrap().stamps[0], 30 * MILLI);
    }
    assert_eq!(["0 ms", "-1 s", "10", "ten ms"].map(time_unit), [None; 4]);
}

#[test]
fn a_recent_time_since_1970_shows_its_unit() {
    const SECONDS: i128 = 1_646_632_431;
    for (zeros, name) in
        [("000", "milliseconds"), ("000000", "microseconds"), ("000000000", "nanoseconds")]
    {
        let log = scan(&format!("%time,v\n{SECONDS}{zeros},1\n")).unwrap();
        assert_eq!(log.stamps[0], SECONDS * ATTOS);
        assert_noted(&log.notes, &format!("{name} since 1970, which start on 7 March 2022"));
    }
    let in_seconds = scan(&format!("time,v\n{SECONDS},1\n")).unwrap();
    assert_eq!((in_seconds.stamps[0], in_seconds.notes.len()), (SECONDS * ATTOS, 0));
    assert_refused(scan("time,v\n50000000000000,1\n"), "time_unit");
}

#[test]
fn numbers_under_a_heading_of_dates_are_not_seconds() {
    assert_refused(scan("Date,v\n45872.7,1\n"), "time_unit = \"days\"");
    assert_eq!(samples(&scan("Date,v\n19700102,1\n").unwrap()), [(86_400_000, 1.0)]);
    assert_eq!(samples(&scan("t,v\n19700102000003,1\n").unwrap()), [(86_403_000, 1.0)]);
}

#[test]
fn durations_carry_their_own_unit() {
    let log = scan("t (ms),v\n0 days 00:00:01.500000,PT0.25S\n2 days 00:01:00,PT1M\n").unwrap();
    assert_eq!(samples(&log), [(1_500, 0.25), (172_860_000, 60.0)]);
    assert!(!log.is_calendar);
    let pandas = scan("t,v\n-1 days +23:59:59,1\n0 days 00:00:00,2\n").unwrap();
    assert_eq!(samples(&pandas), [(-1_000, 1.0), (0, 2.0)]);
    let python = scan("t;v\n-1 day, 23:59:59;1\n23:59:59;2\n1 day, 0:00:00;3\n").unwrap();
    assert_eq!(samples(&python), [(-1_000, 1.0), (86_399_000, 2.0), (86_400_000, 3.0)]);
}

#[test]
fn a_first_line_that_is_cut_short_is_skipped() {
    let line = "-0.017,-0.007,1.011,3326339";
    for start in line.find(',').unwrap() + 1..line.len() {
        let text = format!(
            "{}\n-0.017,-0.007,1.011,3326345\n-0.017,-0.007,1.012,3326351\n",
            &line[start..]
        );
        let log =
            scan_with(&text, |selection| (selection.time, selection.values) = (vec![3], vec![2]));
        let log = log.unwrap();
        assert_eq!(samples(&log), [(3_326_345_000, 1.011), (3_326_351_000, 1.012)], "{text}");
        assert_noted(&log.notes, "cut short at the start");
    }
    let after_banner = scan("=~=~= PuTTY log =~=~=\n21.5,1\n10,20,1\n11,21,1\n").unwrap();
    assert_eq!(samples(&after_banner), [(10_000, 20.0), (11_000, 21.0)]);
    assert_refused(scan("0,1\n1,2,a remark\n"), "row 2");
}

/// Each row's value is its number in the file, so no two are duplicates.
fn log_of(stamps: impl IntoIterator<Item = i64>) -> String {
    stamps.into_iter().enumerate().fold("ms,v\n".to_owned(), |mut text, (row, stamp)| {
        writeln!(text, "{stamp},{row}").unwrap();
        text
    })
}

#[test]
fn local_time_that_goes_back_an_hour_is_refused() {
    let hour =
        |hour: u32| (0..4).map(move |quarter| format!("2025-10-26 {hour:02}:{:02}", 15 * quarter));
    let stamps = [0, 1, 2, 2, 3].into_iter().flat_map(hour).enumerate();
    let text =
        stamps.fold("t,v\n".to_owned(), |text, (row, stamp)| text + &format!("{stamp},{row}\n"));
    assert_refused(scan(&text), "starts again at line 14");
    assert_refused(scan(&text), "keep = \"row < 12\"");
}

#[test]
fn a_reboot_is_found_when_logging_began_long_after_the_first_boot() {
    assert_refused(scan(&log_of((100..110).chain(0..10))), "starts again at line 12");
    let days_in_the_wrong_order = log_of((1_000_100..1_000_110).chain(1_000_000..1_000_010));
    assert_noted(&scan(&days_in_the_wrong_order).unwrap().notes, "out of order");
}

#[test]
fn what_a_reboot_or_a_power_cut_leaves_is_known() {
    assert_refused(scan("t,v\n0,1\n1,2\nt,v\n0,3\n"), "`keep = \"row > 2\"`");
    let ends_in_nuls = scan(&format!("t,v\n0,1\n{}", "\0".repeat(500))).unwrap();
    assert_eq!(samples(&ends_in_nuls), [(0, 1.0)]);
}

#[test]
fn stretches_that_belong_together_are_sorted() {
    let swapped_halves = log_of((20..40).chain(0..20));
    let buffered_and_sent_late = log_of((0..10).chain(30..60).chain(10..30));
    let newest_first = log_of((0..40).rev());
    let rows = |range: std::ops::Range<i32>, cells: fn(i32) -> String| {
        range.map(|stamp| format!("{stamp},{}\n", cells(stamp))).collect::<String>()
    };
    let same = |stamp| format!("{stamp}");
    let overlapping_exports = format!("t,v\n{}{}", rows(0..30, same), rows(10..40, same));
    let sensor_by_sensor =
        format!("t,a,b\n{}{}", rows(0..30, |a| format!("{a},")), rows(0..30, |b| format!(",{b}")));
    for text in [
        swapped_halves,
        buffered_and_sent_late,
        newest_first,
        overlapping_exports,
        sensor_by_sensor,
    ] {
        let log = scan_with(&text, |selection| {
            selection.values = (1..text.lines().next().unwrap().split(',').count()).collect();
        });
        assert_noted(&log.unwrap().notes, "out of order");
    }
}

#[test]
fn arrivals_give_a_restarted_clock_its_order() {
    let stamps = (0..20).chain(0..20).enumerate();
    let text = stamps
        .fold("t,at,v\n".to_owned(), |text, (row, stamp)| text + &format!("{stamp},{row},{row}\n"));
    let log =
        scan_with(&text, |selection| (selection.arrival, selection.values) = (vec![1], vec![2]));
    assert_eq!(log.unwrap().rows, 40);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_reboot_is_found_at_its_line(
        before in vec(90..110i64, 10..200),
        after in vec(90..110i64, 4..200),
        boot_times in [0..100i64, 0..100i64],
    ) {
        let stamps = |intervals: Vec<i64>, start| {
            intervals.into_iter().scan(start, |time, interval| {
                *time += interval;
                Some(*time)
            })
        };
        let line = before.len() + 2;
        let text = log_of(stamps(before, boot_times[0]).chain(stamps(after, boot_times[1])));
        assert_refused(scan(&text), &format!("starts again at line {line},"));
    }

    #[test]
    fn rows_that_come_late_are_sorted(
        intervals in vec(1..200i64, 30..300),
        delays in vec((any::<prop::sample::Index>(), 1..40usize), 1..6),
    ) {
        let mut stamps: Vec<i64> = intervals
            .iter()
            .scan(0, |time, interval| {
                *time += interval;
                Some(*time)
            })
            .collect();
        let count = stamps.len();
        for (row, delay) in delays {
            let row = row.index(count);
            stamps[row..count.min(row + delay + 1)].rotate_left(1);
        }
        prop_assert_eq!(scan(&log_of(stamps)).unwrap().rows, count as u64);
    }

    #[test]
    fn a_shuffled_log_is_sorted(
        stamps in (2..400i64).prop_flat_map(|count| Just(Vec::from_iter(0..count)).prop_shuffle()),
    ) {
        let count = stamps.len() as u64;
        prop_assert_eq!(scan(&log_of(stamps)).unwrap().rows, count);
    }
}
