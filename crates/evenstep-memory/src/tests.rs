//! The limits of mock machines, whose `/proc` and `/sys` are in a temporary folder.

use std::fs;

use super::{Shortage, check, check_address_space, check_limits};

const GB: u64 = 1_000_000_000;
const V2_MOUNT: &str = "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n";
/// How version 1 writes that there is no limit.
const V1_UNLIMITED: u64 = 9_223_372_036_854_771_712;

struct Machine(tempfile::TempDir);

impl Machine {
    /// It has 25.3 GB, of which 25.0 GB are available.
    fn new(mounts: &str, memberships: &str) -> Machine {
        let machine = Machine(tempfile::tempdir().unwrap());
        let meminfo = "MemTotal: 24707031 kB\nMemFree: 1000 kB\nMemAvailable:   24414063 kB\n";
        machine.write("proc/meminfo", meminfo);
        machine.write("proc/self/mountinfo", mounts);
        machine.write("proc/self/cgroup", memberships);
        machine
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn set(&self, group: &str, file: &str, contents: impl ToString) {
        self.write(&format!("sys/fs/cgroup/{group}/{file}"), &(contents.to_string() + "\n"));
    }

    fn check(&self, bytes: u64) -> Result<(), Shortage> {
        check_limits(self.0.path(), bytes)
    }

    /// Nine tenths of what the group has available fit, and not a byte more.
    #[track_caller]
    fn assert_limited_by(&self, group: &str, available: u64) {
        let usable = available / 10 * 9;
        let folder = self.0.path().join("sys/fs/cgroup").join(group);
        assert_eq!(self.check(usable), Ok(()));
        assert_eq!(self.check(usable + 1), Err(Shortage::Cgroup { usable, folder }));
    }
}

#[test]
fn a_result_may_not_take_nearly_all_of_the_machine() {
    let machine = Machine::new(V2_MOUNT, "0::/\n");
    assert_eq!(machine.check(22 * GB), Ok(()));
    let shortage = machine.check(24_800_000_000).unwrap_err();
    assert_eq!(shortage.to_string(), "this machine has 22.50 GB to spare");
}

#[test]
fn a_services_own_limits_count() {
    let machine = Machine::new(V2_MOUNT, "0::/system.slice/a:b.service\n");
    let service = "system.slice/a:b.service";
    machine.set("system.slice", "memory.max", "max");
    machine.set(service, "memory.max", 4 * GB);
    machine.set(service, "memory.high", "max");
    machine.set(service, "memory.current", GB);
    machine.assert_limited_by(service, 3 * GB);
    machine.set(service, "memory.high", 2 * GB);
    machine.assert_limited_by(service, GB);
    machine.set(service, "memory.current", 3 * GB);
    machine.assert_limited_by(service, 0);
}

#[test]
fn an_ancestors_limit_counts_with_what_its_other_members_use() {
    let machine = Machine::new(V2_MOUNT, "0::/job_7/step_0/task_0\n");
    machine.set("job_7/step_0/task_0", "memory.max", 5 * GB);
    machine.set("job_7/step_0", "memory.max", "max");
    machine.set("job_7", "memory.max", 8 * GB);
    machine.set("job_7", "memory.current", 6 * GB);
    machine.set("job_8", "memory.max", GB);
    machine.assert_limited_by("job_7", 2 * GB);
    let message = machine.check(30 * GB).unwrap_err().to_string();
    assert!(message.contains("leaves 1.80 GB") && message.contains("job_7"), "{message}");
}

#[test]
fn page_cache_is_available_and_shared_memory_is_not() {
    let machine = Machine::new(V2_MOUNT, "0::/\n");
    machine.set("", "memory.max", 8 * GB);
    machine.set("", "memory.current", 8 * GB);
    let statistics = "anon 1000000000\nfile 6000000000\nshmem 3000000000\n\
                      inactive_file 2000000000\nactive_file 1000000000\nslab_reclaimable 1000000000";
    machine.set("", "memory.stat", statistics);
    machine.assert_limited_by("", 4 * GB);
}

#[test]
fn version_1_counts_beside_a_version_2_with_no_controllers() {
    let mounts = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
                  40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory,hugetlb\n\
                  46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
    let machine = Machine::new(mounts, "5:cpu:/other\n4:hugetlb,memory:/job_7/step_0\n0::/\n");
    machine.set("memory", "memory.limit_in_bytes", V1_UNLIMITED);
    machine.set("memory/job_7/step_0", "memory.limit_in_bytes", V1_UNLIMITED);
    assert!(matches!(machine.check(30 * GB), Err(Shortage::Machine { .. })));
    machine.set("memory/job_7", "memory.limit_in_bytes", 8 * GB);
    machine.set("memory/job_7", "memory.usage_in_bytes", 7 * GB);
    let statistics =
        "inactive_file 0\ntotal_inactive_file 2000000000\ntotal_active_file 1000000000";
    machine.set("memory/job_7", "memory.stat", statistics);
    machine.assert_limited_by("memory/job_7", 4 * GB);
}

#[test]
fn a_container_finds_its_group_at_the_mount_point_and_the_limits_above_it() {
    let mounts =
        r"40 36 0:36 /pod\134x2d1/c /sys/fs/cgroup/my\040memory ro - cgroup none rw,memory";
    let machine = Machine::new(mounts, r"4:memory:/pod\x2d1/c");
    machine.set("my memory", "memory.limit_in_bytes", 4 * GB);
    machine.assert_limited_by("my memory", 4 * GB);
    machine.set("my memory", "memory.stat", "hierarchical_memory_limit 2000000000");
    machine.assert_limited_by("my memory", 2 * GB);
}

#[test]
fn a_group_that_does_not_hold_the_process_sets_no_limit() {
    let machine = Machine::new(V2_MOUNT, "0::/../elsewhere\n");
    machine.set("", "memory.max", GB);
    assert_eq!(machine.check(2 * GB), Ok(()));
}

#[test]
fn without_the_kernels_files_only_the_allocator_decides() {
    let empty = tempfile::tempdir().unwrap();
    assert_eq!(check_limits(empty.path(), u64::MAX), Ok(()));
    assert_eq!(check_address_space(1 << 62), Err(Shortage::Refused));
}

#[test]
fn this_machine_has_some_megabytes_and_no_exabyte() {
    assert_eq!(check(8 << 20), Ok(()));
    let shortage = check(1 << 60).unwrap_err();
    assert_ne!(shortage, Shortage::Refused);
}
