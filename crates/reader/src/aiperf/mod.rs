//! Reads aiperf's exports, such as `profile_export.jsonl`, which have one request on each line.
//!
//! The lines are in no order, so the run's start is known only after the last. The requests are
//! held until then, and reach the visitor as spans and counters.

mod folder;
mod line;
mod records;
mod schedule;

use std::io;

pub use self::folder::{exports_in, runs_under};
pub use self::line::{Line, is_request, parse};
use self::records::Records;
use crate::input::Input;
use crate::visitor::Visitor;
use scopestats_model::{ABSENT, Catalog, RequestKind, Requests, Run, Site, present};

#[derive(Default)]
pub struct Export {
    requests: Requests,
    /// When each cancelled request started.
    cancellations: Vec<u64>,
    /// When each failed one did.
    failures: Vec<u64>,
}

impl Export {
    pub fn is_empty(&self) -> bool {
        self.requests.count == 0
    }

    /// `number` is the line's, which names a conversation that has no id.
    pub fn add(&mut self, line: Line, number: u64) {
        let (mut request, [id, parent, root]) = (line.request, line.ids);
        self.requests.count += 1;
        let is_measured = !matches!(request.kind, RequestKind::WarmUp | RequestKind::Overflowed);
        self.requests.measured += u64::from(is_measured);
        if request.is_cancelled {
            (self.cancellations).extend(is_measured.then_some(request.start));
        } else if request.kind == RequestKind::Failed {
            self.failures.push(request.start);
        }
        request.conversation = self.index(id.unwrap_or_else(|| format!("line {number}").into()));
        let [parent, root] = [parent, root].map(|id| Some(self.index(id?)));
        let known = &mut self.requests.conversations[request.conversation as usize];
        (known.parent, known.root) = (known.parent.or(parent), known.root.or(root));
        match request.is_cancelled || request.end == ABSENT {
            true => self.requests.unfinished.push(request),
            false => self.requests.list.push(request),
        }
    }

    fn index(&mut self, id: Box<str>) -> u32 {
        let entry = self.requests.conversations.entry(id);
        let index = entry.index();
        entry.or_default();
        index as u32
    }

    pub fn finish(
        mut self,
        input: &Input,
        mut run: Run,
        catalog: &mut Catalog,
        visitor: &mut dyn Visitor,
    ) -> io::Result<()> {
        let requests = &mut self.requests;
        let origin = requests.all().map(|it| it.start).min().unwrap_or(0);
        for list in [&mut requests.list, &mut requests.unfinished] {
            list.sort_by_key(|it| (it.start, it.end));
            for request in list {
                request.start -= origin;
                request.end = present(request.end).map_or(ABSENT, |end| end - origin);
                request.site = catalog.intern_site(Site::named(request.name()));
            }
        }
        for times in [&mut self.cancellations, &mut self.failures] {
            times.sort_unstable();
            times.iter_mut().for_each(|it| *it -= origin);
        }
        requests.cancelled = self.cancellations.len() as u64;
        requests.failed = self.failures.len() as u64;
        requests.schedule = input.path().map(schedule::beside).unwrap_or_default();

        let requests = run.requests.insert(self.requests.into()).clone();
        visitor.start_run(&run)?;
        let mut records = Records { catalog, visitor };
        records.spans(&requests.list)?;
        records.tokens(&requests.list)?;
        records.occurrences("cancelled requests", &self.cancellations)?;
        records.occurrences("failed requests", &self.failures)?;
        visitor.finish_run(run, catalog)
    }
}
