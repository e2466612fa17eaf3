use std::fmt::Debug;
use std::fs;
use std::sync::Arc;

use super::{Saved, everything, rows, scan};
use crate::tests::assert_refused;
use crate::{Log, LogCursor, LogFile, Order};

fn ramp(rows: usize) -> String {
    (0..rows).fold("t,v\n".to_owned(), |text, row| text + &format!("{row},1\n"))
}

fn scan_all(file: &LogFile) -> Arc<Log> {
    Arc::new(file.scan(everything(file)).unwrap())
}

fn pass_through(cursor: &mut LogCursor) {
    while cursor.peek().is_some() {
        cursor.advance().unwrap();
    }
}

#[test]
fn a_log_may_grow_but_not_change() {
    let saved = Saved::new(ramp(100));
    let file = saved.open_streamed(64).unwrap();
    let log = scan_all(&file);
    fs::write(saved.path(), ramp(200)).unwrap();
    assert_eq!(rows(&log, Order::Stamp).unwrap().len(), 100);
    for changed in [ramp(100).replace("90,1", "90,2"), ramp(50)] {
        fs::write(saved.path(), changed).unwrap();
        assert_refused(rows(&log, Order::Stamp), "changed while");
        assert_refused(file.scan(everything(&file)), "changed while");
    }
}

#[test]
fn memory_does_not_grow_with_an_ordered_log() {
    let [short, long] = [200_000, 600_000].map(|rows| {
        let saved = Saved::new(ramp(rows));
        let file = saved.open_streamed(1 << 17).unwrap();
        let read = || pass_through(&mut LogCursor::new(&scan_all(&file), Order::Stamp).unwrap());
        allocation_counter::measure(read).bytes_max
    });
    assert!(long < short + short / 10, "{short} and {long} bytes");
}

#[test]
fn a_cursor_over_memory_allocates_nothing() {
    fn shareable<T: Debug + Send + Sync>() {}
    shareable::<(LogFile, Log, LogCursor)>();
    let mut cursor = LogCursor::new(&scan(&ramp(100)).unwrap(), Order::Arrival).unwrap();
    assert_eq!(allocation_counter::measure(|| pass_through(&mut cursor)).count_total, 0);
    assert_eq!(cursor.position(), 100);
}

#[test]
fn a_long_log_of_late_rows_streams_in_either_order_as_if_it_were_sorted_whole() {
    // In order of arrival, with stamps that repeat, exact duplicates, and latencies of up to `latest` rows.
    let late_rows = |latest: u64| {
        let mut random = evenstep_core::internal::Random::new(1, 0, 0);
        let row = |row: u64| {
            let stamp = 100_000 + row - (random.uniform() * latest as f64) as u64;
            format!("{stamp},{},{}\n", 100_000 + row / 3 * 3, u8::from(random.uniform() < 0.5))
        };
        "t,arrival,v\n".to_owned() + &String::from_iter((0..40_000).map(row))
    };
    for (latest, is_held) in [(3000, false), (30_000, true)] {
        let saved = Saved::new(late_rows(latest));
        let [whole, streamed] = [saved.open(), saved.open_streamed(1000)].map(|file| {
            let file = file.unwrap();
            Arc::new(
                file.scan(crate::Selection {
                    arrival: vec![1],
                    values: vec![2],
                    ..everything(&file)
                })
                .unwrap(),
            )
        });
        assert_eq!((whole.is_in_memory(), streamed.is_in_memory()), (true, is_held));
        assert_eq!((whole.hash, &whole.notes), (streamed.hash, &streamed.notes));
        for order in [Order::Stamp, Order::Arrival] {
            assert!(rows(&whole, order).unwrap() == rows(&streamed, order).unwrap());
        }
    }
}

#[test]
fn a_window_tells_late_rows_from_a_clock_that_starts_again() {
    let log = |stamp: fn(u64) -> u64| {
        "t,v\n".to_owned()
            + &String::from_iter((0..40_000).map(|row| format!("{},{row}\n", stamp(row))))
    };
    let scan = |text: String| {
        let saved = Saved::new(text);
        let file = saved.open_streamed(1000).unwrap();
        file.scan(everything(&file))
    };
    assert!(!scan(log(|row| row ^ 2)).unwrap().is_in_memory());
    assert_refused(
        scan(log(|row| if row < 16_400 { row } else { row - 500 })),
        "starts again at line 16402",
    );
}
