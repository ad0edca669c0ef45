//! Requests as the records that a host would have written.

use std::io;

use crate::visitor::{Entry, Visitor};
use scopestats_model::{ABSENT, Catalog, Phase, Record, Request, Sample, Site, present};

pub struct Records<'a> {
    pub catalog: &'a mut Catalog,
    pub visitor: &'a mut dyn Visitor,
}

impl Records<'_> {
    fn blank(&mut self, phase: Phase, name: &str) -> Record {
        Record {
            site: self.catalog.intern_site(Site::named(name)),
            ..Record::new(phase)
        }
    }

    fn send(&mut self, record: Record) -> io::Result<()> {
        self.visitor.record(&Entry {
            catalog: self.catalog,
            record: &record,
            sample: Sample::default(),
            rare_keys: None,
        })
    }

    fn span(&mut self, name: &str, [id, parent_id]: [u64; 2], times: [u64; 2]) -> io::Result<()> {
        let blank = self.blank(Phase::SpanBegin, name);
        for (phase, ts) in [Phase::SpanBegin, Phase::SpanEnd].into_iter().zip(times) {
            self.send(Record {
                phase,
                ts,
                number: id,
                parent_id,
                ..blank
            })?;
        }
        Ok(())
    }

    /// Requests count from 1. One in the results has a child for each side of its first token.
    pub fn spans(&mut self, requests: &[Request]) -> io::Result<()> {
        let count = requests.len() as u64;
        for (id, request) in (1..).zip(requests) {
            let (start, token, end) = (request.start, request.first_token(), request.end);
            self.span(request.kind.name(), [id, 0], [start, end])?;
            if request.kind.is_in_results() && request.to_first_token_ns != ABSENT {
                self.span("time to first token", [count + id, id], [start, token])?;
                self.span("decode", [2 * count + id, id], [token, end])?;
            }
        }
        Ok(())
    }

    /// `additions` are times and amounts, in order of time.
    fn counter(
        &mut self,
        name: &str,
        additions: impl Iterator<Item = (u64, u64)>,
    ) -> io::Result<()> {
        let mut record = self.blank(Phase::Counter, name);
        for (ts, amount) in additions {
            (record.ts, record.number) = (ts, record.number.saturating_add(amount));
            self.send(record)?;
        }
        Ok(())
    }

    /// Tokens count when their request ends, if aiperf counts them.
    pub fn tokens(&mut self, requests: &[Request]) -> io::Result<()> {
        let mut ended: Vec<_> = (requests.iter())
            .filter(|it| it.kind.is_in_results())
            .collect();
        ended.sort_by_key(|it| it.end);
        let each = |tokens: fn(&Request) -> u64| {
            (ended.iter()).filter_map(move |it| Some((it.end, present(tokens(it))?)))
        };
        self.counter("input tokens", each(|it| it.input_tokens))?;
        self.counter("output tokens", each(|it| it.output_tokens))?;
        self.counter("cached input tokens", each(|it| it.cached_tokens))
    }

    /// Counts one at each time. The counter starts with a 0, so that none reads as measured.
    pub fn occurrences(&mut self, name: &str, times: &[u64]) -> io::Result<()> {
        let each = times.iter().map(|&ts| (ts, 1));
        self.counter(name, [(0, 0)].into_iter().chain(each))
    }
}
