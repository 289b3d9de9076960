//! What the machine allows this process, and what the process really takes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pointsman_rules::data_limit;

use super::memory::Memory;

/// The memory that is assumed where the system does not say how much there is.
const ASSUMED_BYTES: usize = 4 << 30;
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Memory that nothing accounts for is most often what was freed, so this much more of it is a cause to return that.
const WORTH_RETURNING: usize = 16 << 20;
const MOST_CONNECTIONS: usize = 10_000;
/// A connection's buffers are allowed this much, and all of them an eighth of the budget.
const BUDGET_PER_CONNECTION: usize = 8 * (64 << 10);

/// A figure of a file such as `/proc/meminfo`, in bytes.
fn kibibytes(file: &str, name: &str) -> Option<usize> {
    let text = std::fs::read_to_string(file).ok()?;
    let figure = text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?;
    figure.parse::<usize>().ok()?.checked_mul(1024)
}

/// The least limit of the control groups that `own` lists, and of those above them.
fn limit_of_groups(own: &str, mount: &Path) -> Option<usize> {
    let of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (top, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &Path| std::fs::read_to_string(top.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
    };
    own.lines().filter_map(of_line).min()
}

/// The bytes of this process's addresses that count toward `ulimit -d`, used or not. It is 0 where the system does not say.
pub fn data_addresses() -> usize {
    kibibytes("/proc/self/status", "VmData:").unwrap_or(0)
}

/// What `ulimit -d` leaves, beside the addresses that are reserved and not in use.
fn limit_on_data() -> Option<usize> {
    let unused = data_addresses().saturating_sub(resident().unwrap_or(0));
    Some(usize::try_from(data_limit()?).ok()?.saturating_sub(unused))
}

/// Two thirds of what the machine, its control group or `ulimit` allows, so that a quarter more still fits.
pub(crate) fn default_budget() -> usize {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let machine = kibibytes("/proc/meminfo", "MemTotal:");
    let limits = [machine, limit_of_groups(&groups, Path::new("/sys/fs/cgroup")), limit_on_data()];
    limits.into_iter().flatten().min().unwrap_or(ASSUMED_BYTES) / 3 * 2
}

/// The cap on connections. It leaves a quarter of the files that may be open for all else, and that limit can change
/// while the host runs.
pub(crate) fn most_connections(budget: usize) -> usize {
    #[cfg(unix)]
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let files = None::<u64>;
    let files = files.and_then(|files| usize::try_from(files).ok()).unwrap_or(usize::MAX);
    (files / 4 * 3).min(budget / BUDGET_PER_CONNECTION).clamp(1, MOST_CONNECTIONS)
}

fn resident() -> Option<usize> {
    kibibytes("/proc/self/status", "VmRSS:")
}

/// Holds the account against the system's own count, so that whatever it has missed comes off the budget too.
pub(crate) async fn watch_memory(memory: Arc<Memory>) {
    let unaccounted = || Some(resident()?.saturating_sub(memory.held()));
    let mut settled = 0;
    while let Some(mut bytes) = unaccounted() {
        if bytes > settled + WORTH_RETURNING {
            _ = tokio::task::spawn_blocking(trim).await;
            bytes = unaccounted().unwrap_or(bytes);
            settled = bytes;
        }
        settled = settled.min(bytes);
        memory.note_unaccounted(bytes);
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// glibc keeps the pages of small blocks that were freed, unless it is asked. Left to choose, it also comes to keep up
/// to 64 MiB at the end of each thread's heap, which asking does not reach.
#[allow(unsafe_code, reason = "only C has these calls")]
pub(crate) fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: neither takes a pointer, or touches memory that is in use.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
        libc::malloc_trim(0);
    }
}

/// Lets a host stay within `ulimit -d`, where that is set. Call it before the process starts any thread.
///
/// That limit counts addresses. glibc gives each thread a heap, and keeps its addresses when it returns the pages.
#[allow(unsafe_code, reason = "only C has this call")]
pub fn fit_allocator_to_limits() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if data_limit().is_some() {
        // SAFETY: it takes no pointer, and only says where later allocations go.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_of_a_group_and_those_above_it_holds_in_either_version() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in
            [("pod/host/memory.max", "max\n"), ("pod/memory.max", "900\n"), ("memory/memory.limit_in_bytes", "700\n")]
        {
            let path = mount.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, limit).unwrap();
        }
        assert_eq!(limit_of_groups("0::/pod/host\n", mount.path()), Some(900));
        // A container sees its own group at the top, under whatever name.
        assert_eq!(limit_of_groups("3:cpu:/\n4:memory:/docker/1f\n0::/\n", mount.path()), Some(700));
        assert_eq!(limit_of_groups("0::/other\n", mount.path()), None);
    }
}
