//! What a scheduler with one worker must do: a list of tasks, searched from end to end.

use punctual::{Cancellation, ErrorKind, MissedRuns};

use super::ops::{Act, Kind, Options, Plan};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Done,
    Cancelled,
    Panicked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Waiting,
    Running { until: i64, cancelled: bool },
    Ended(End),
}

pub struct Task {
    pub plan: Plan,
    pub state: State,
    /// On the monotonic clock, also for a task that follows the wall clock.
    pub due: i64,
    /// Breaks ties between equal times.
    arrival: usize,
    /// For a run that was due by the end of the one before: the time and arrival that it queues with.
    requeued: Option<(i64, usize)>,
    runs: u8,
}

pub struct Model {
    options: Options,
    shut_down: bool,
    /// A shutdown has cancelled the one-shots due after this, so none can be moved there.
    horizon: i64,
    arrivals: usize,
    pub now: i64,
    /// The wall clock minus the monotonic one.
    pub wall_offset: i64,
    pub tasks: Vec<Task>,
    /// Each run's task and wall time.
    pub starts: Vec<(usize, i64)>,
    pub panics: u64,
    pub rejected: u64,
}

impl Model {
    pub fn new(options: Options) -> Self {
        let (tasks, starts) = Default::default();
        Self {
            options,
            shut_down: false,
            horizon: i64::MAX,
            arrivals: 0,
            now: 0,
            wall_offset: 0,
            tasks,
            starts,
            panics: 0,
            rejected: 0,
        }
    }

    /// The waiting tasks, in the order in which they would run.
    pub fn waiting(&self) -> Vec<usize> {
        let mut waiting: Vec<_> =
            (0..self.tasks.len()).filter(|&n| self.tasks[n].state == State::Waiting).collect();
        waiting.sort_by_key(|&n| {
            let task = &self.tasks[n];
            task.requeued.unwrap_or((task.due, task.arrival))
        });
        waiting
    }

    /// The running task, and when its run ends.
    pub fn running(&self) -> Option<(usize, i64)> {
        self.tasks.iter().enumerate().find_map(|(n, task)| match task.state {
            State::Running { until, .. } => Some((n, until)),
            _ => None,
        })
    }

    pub fn is_terminated(&self) -> bool {
        self.shut_down && self.tasks.iter().all(|task| matches!(task.state, State::Ended(_)))
    }

    pub fn schedule(&mut self, plan: Plan) -> Result<(), ErrorKind> {
        let keeps_place = self.running().is_some_and(|(n, _)| self.tasks[n].plan.repeats());
        if self.shut_down
            || self.waiting().len() + usize::from(keeps_place) >= self.options.max_pending
        {
            self.rejected += 1;
            return Err(if self.shut_down { ErrorKind::Shutdown } else { ErrorKind::Saturated });
        }
        self.arrivals += 1;
        let (due, arrival) = (self.now + plan.delay, self.arrivals);
        self.tasks.push(Task {
            plan,
            state: State::Waiting,
            due,
            arrival,
            requeued: None,
            runs: 0,
        });
        Ok(())
    }

    pub fn cancel(&mut self, n: usize) -> Cancellation {
        let (state, answer) = match self.tasks[n].state {
            State::Waiting => (State::Ended(End::Cancelled), Cancellation::Prevented),
            State::Running { .. } => {
                (State::Running { until: self.now, cancelled: true }, Cancellation::Requested)
            }
            ended => (ended, Cancellation::Finished),
        };
        self.tasks[n].state = state;
        answer
    }

    pub fn reschedule(&mut self, n: usize, delay: i64) -> bool {
        let task = &mut self.tasks[n];
        let moves = task.state == State::Waiting
            && (task.plan.repeats() || self.now + delay <= self.horizon);
        if moves {
            (task.due, task.requeued) = (self.now + delay, None);
            if task.plan.kind == Kind::WallTime {
                task.plan.kind = Kind::Delay;
            }
        }
        moves
    }

    pub fn step_wall(&mut self, step: i64) {
        self.wall_offset += step;
        let on_wall = self.tasks.iter_mut().filter(|task| task.plan.kind == Kind::WallTime);
        on_wall.for_each(|task| task.due -= step);
    }

    pub fn shutdown(&mut self) {
        if std::mem::replace(&mut self.shut_down, true) {
            return;
        }
        if !self.options.run_delayed_after_shutdown {
            self.horizon = self.now;
        }
        for n in self.waiting() {
            let kept = match self.tasks[n].plan.repeats() {
                true => self.options.continue_periodic_after_shutdown,
                false => self.tasks[n].due <= self.horizon,
            };
            if !kept {
                self.cancel(n);
            }
        }
    }

    /// Returns the tasks that were waiting.
    pub fn shutdown_now(&mut self) -> Vec<usize> {
        self.shut_down = true;
        let waiting = self.waiting();
        (0..self.tasks.len()).for_each(|n| _ = self.cancel(n));
        waiting
    }

    /// Does all that there is to do in the next `seconds`.
    pub fn advance(&mut self, seconds: i64) {
        let end = self.now + seconds;
        loop {
            let next =
                self.running().or_else(|| self.waiting().first().map(|&n| (n, self.tasks[n].due)));
            let Some((n, time)) = next.filter(|&(_, time)| time <= end) else { break };
            self.now = self.now.max(time);
            match self.tasks[n].state {
                State::Running { cancelled, .. } => self.end_run(n, cancelled),
                _ => self.start_run(n),
            }
        }
        self.now = end;
    }

    fn start_run(&mut self, n: usize) {
        let task = &mut self.tasks[n];
        task.requeued = None;
        let missed = (self.now - task.due) / task.plan.period;
        match task.plan.kind {
            Kind::FixedRate(MissedRuns::RunOnce) => task.due += missed * task.plan.period,
            Kind::FixedRate(MissedRuns::Skip) if missed > 0 => {
                task.due += (missed + 1) * task.plan.period;
                return;
            }
            _ => {}
        }
        task.runs += 1;
        let work = if task.plan.act(task.runs) == Act::Work { task.plan.work } else { 0 };
        task.state = State::Running { until: self.now + work, cancelled: false };
        self.starts.push((n, self.now + self.wall_offset));
    }

    fn end_run(&mut self, n: usize, cancelled: bool) {
        let task = &mut self.tasks[n];
        let (act, repeats) = (task.plan.act(task.runs), task.plan.repeats());
        self.panics += u64::from(act == Act::Panic);
        task.state = if act == Act::Panic
            && !(repeats && self.options.continue_periodic_after_panic)
        {
            State::Ended(End::Panicked)
        } else if act == Act::Stop || !repeats {
            State::Ended(End::Done)
        } else if cancelled || self.shut_down && !self.options.continue_periodic_after_shutdown {
            State::Ended(End::Cancelled)
        } else {
            let from_end = matches!(task.plan.kind, Kind::FixedDelay | Kind::DynamicDelay);
            task.due = task.plan.period + if from_end { self.now } else { task.due };
            self.arrivals += 1;
            task.requeued = (task.due <= self.now).then_some((self.now, self.arrivals));
            State::Waiting
        };
    }
}
