//! The bytes that this process may use, on each operating system.

pub use system::limit;

#[cfg(not(any(windows, target_os = "macos")))]
mod system {
    use std::fs;
    use std::path::Path;

    /// The least of the machine's memory, the limits of the process's control groups (containers,
    /// Slurm), and its address-space limit.
    pub fn limit() -> Option<u64> {
        limit_under(Path::new("/"))
    }

    fn limit_under(root: &Path) -> Option<u64> {
        let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
        let mut limits = vec![
            number_after(&read(Path::new("proc/meminfo")), "MemTotal:").map(|kib| kib * 1024),
            number_after(&read(Path::new("proc/self/limits")), "Max address space"),
        ];
        for line in read(Path::new("proc/self/cgroup")).lines() {
            let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
                [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                    ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group)
                }
                _ => continue,
            };
            // The limit of any ancestor binds too.
            for group in Path::new(group.trim_start_matches('/')).ancestors() {
                limits.push(number_after(&read(&Path::new(mount).join(group).join(file)), ""));
            }
        }
        limits.into_iter().flatten().min()
    }

    /// `None` for "max" and "unlimited".
    fn number_after(text: &str, label: &str) -> Option<u64> {
        text.lines()
            .find_map(|line| line.strip_prefix(label))?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn the_tightest_limit_binds() {
            let root = std::env::temp_dir().join(format!("genokern-limits-{}", std::process::id()));
            let limit_with = |path: &str, text: &str| {
                fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
                fs::write(root.join(path), text).unwrap();
                limit_under(&root).unwrap()
            };
            assert_eq!(limit_with("proc/meminfo", "MemTotal:   1000 kB\n"), 1_024_000);
            assert_eq!(limit_with("proc/self/cgroup", "4:memory:/old\n0::/job/step\n"), 1_024_000);
            assert_eq!(limit_with("sys/fs/cgroup/job/step/memory.max", "max\n"), 1_024_000);
            assert_eq!(limit_with("sys/fs/cgroup/job/memory.max", "9000\n"), 9000);
            assert_eq!(limit_with("sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n"), 8000);
            assert_eq!(
                limit_with("proc/self/limits", "Max address space  7000  unlimited\n"),
                7000
            );
            fs::remove_dir_all(root).unwrap();
        }
    }
}

#[cfg(target_os = "macos")]
mod system {
    /// The machine's memory. macOS does not enforce a limit on a process's address space.
    pub fn limit() -> Option<u64> {
        let (mut bytes, mut size) = (0_u64, size_of::<u64>());
        let (name, value) = (c"hw.memsize".as_ptr(), (&raw mut bytes).cast());
        // SAFETY: the name ends in a zero, `value` has room for `size` bytes, and nothing is set.
        let status = unsafe { libc::sysctlbyname(name, value, &mut size, std::ptr::null_mut(), 0) };
        (status == 0).then_some(bytes)
    }
}

#[cfg(windows)]
mod system {
    use std::mem::zeroed;
    use std::ptr::null_mut;

    use windows_sys::Win32::System::JobObjects::{
        JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
        QueryInformationJobObject,
    };
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

    /// The least of the machine's memory and the limits of the process's job (containers).
    pub fn limit() -> Option<u64> {
        machine().into_iter().chain(job()).min()
    }

    fn machine() -> Option<u64> {
        // SAFETY: the structure holds only integers.
        let mut status: MEMORYSTATUSEX = unsafe { zeroed() };
        status.dwLength = size_of_val(&status) as u32;
        // SAFETY: the structure states its own size.
        (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status.ullTotalPhys)
    }

    fn job() -> Option<u64> {
        // SAFETY: the structure holds only integers.
        let mut job: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = unsafe { zeroed() };
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&job) as u32);
        // SAFETY: `job` has the type and size that the class asks for. No handle means this
        // process's own job; outside any, the call fails and no flag is set.
        unsafe { QueryInformationJobObject(0, class, (&raw mut job).cast(), size, null_mut()) };
        let limits = [
            (JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit),
            (JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit),
        ];
        let flags = job.BasicLimitInformation.LimitFlags;
        limits.into_iter().filter(|limit| flags & limit.0 != 0).map(|limit| limit.1 as u64).min()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn this_system_has_a_limit() {
        assert!(super::limit().is_some_and(|bytes| bytes > 1 << 24));
    }
}
