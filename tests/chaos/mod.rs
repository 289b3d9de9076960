//! Hosts and servers under faults and load. `make chaos` runs these at full size, and prints their figures.

mod load;
mod racing_signals;
