//! What must hold for groups. `docs/admission.md` explains the terms.
//!
//! | File | Checks |
//! |---|---|
//! | `account` | Keeps the members, waiters and cancelled runs of each group |
//! | `holding` | A one-shot has the right group, and only an admission lets a claim take it |
//! | `order` | Under `in_order`, only a group's first member is admitted |
//! | `slots` | No admission passes the limit that all live replicas declare |
//! | `pauses` | A paused group gets no admission and no claim |
//! | `waiters` | A waiter is admitted only after its group has had no work |
//! | `stranding` | What is due is admitted soon, and what is over a limit is held again |
//! | `turns` | Groups that all have a backlog get even turns |

pub mod account;
mod holding;
mod order;
mod pauses;
mod slots;
mod stranding;
mod turns;
mod waiters;
