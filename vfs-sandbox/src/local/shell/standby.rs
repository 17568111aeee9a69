//! Slots that are started ahead, for the plans of the latest commands.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::plan::Plan;
use super::slot::Slot;
use super::supervisor::Supervisor;

/// Each costs two idle processes and five descriptors.
const MOST: usize = 3;

/// The oldest comes first.
#[derive(Default)]
pub(super) struct Standby(Mutex<Vec<Slot>>);

impl Standby {
    /// A waiting slot with this plan, or else a new one.
    pub(super) fn take(&self, supervisor: &Supervisor, plan: Plan) -> io::Result<Slot> {
        let mut slots = self.0.lock();
        slots.retain(|slot| !plan.outdates(&slot.plan) && slot.is_waiting());
        match slots.iter().position(|slot| *slot.plan == plan) {
            Some(index) => Ok(slots.remove(index)),
            None => Slot::launch(supervisor, Arc::new(plan)),
        }
    }

    /// Starts another slot for a plan that was just used. While there is room it starts two, which
    /// keep up with commands that come with no pause between them.
    pub(super) fn refill(&self, supervisor: &Supervisor, plan: &Arc<Plan>) {
        let mut slots = self.0.lock();
        let waiting = slots.iter().filter(|slot| slot.plan == *plan).count();
        let count =
            if waiting == 0 && slots.len() + 2 <= MOST { 2 } else { usize::from(waiting < 2) };
        slots.extend((0..count).filter_map(|_| Slot::launch(supervisor, plan.clone()).ok()));
        let surplus = slots.len().saturating_sub(MOST);
        slots.drain(..surplus);
    }
}
