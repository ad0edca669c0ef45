//! The methods that a sink around another passes on as they are.

/// `forward!(field: method, ...)` implements each method by that of the sink in `field`. The types
/// in their signatures are those that the sink's own module has in scope.
macro_rules! forward {
    ($inner:ident: $($method:ident),+) => {
        $(forward!($method to $inner);)+
    };
    (thread_count to $inner:ident) => {
        fn thread_count(&self) -> u64 {
            self.$inner.thread_count()
        }
    };
    (add_site to $inner:ident) => {
        fn add_site(&mut self, id: u32, site: &Site) {
            self.$inner.add_site(id, site);
        }
    };
    (declare to $inner:ident) => {
        fn declare(&mut self, declarations: &Declarations) {
            self.$inner.declare(declarations);
        }
    };
    (start_batch to $inner:ident) => {
        fn start_batch(&mut self, buffer: usize, journal: &Journal) {
            self.$inner.start_batch(buffer, journal);
        }
    };
    (most_steps to $inner:ident) => {
        fn most_steps(&self) -> usize {
            self.$inner.most_steps()
        }
    };
    (append_counter to $inner:ident) => {
        fn append_counter(&mut self, counter: CounterValue) {
            self.$inner.append_counter(counter);
        }
    };
    (append_loss to $inner:ident) => {
        fn append_loss(&mut self, reason: &'static str, count: u64) {
            self.$inner.append_loss(reason, count);
        }
    };
    (flush to $inner:ident) => {
        fn flush(&mut self, journal: &mut Journal) -> Result<()> {
            self.$inner.flush(journal)
        }
    };
    (close to $inner:ident) => {
        fn close(&mut self, journal: &mut Journal) -> Result<()> {
            self.$inner.close(journal)
        }
    };
    (append_lines to $inner:ident) => {
        fn append_lines(&mut self, lines: &[u8]) {
            self.$inner.append_lines(lines);
        }
    };
    (capped to $inner:ident) => {
        fn capped(&mut self) -> Option<&mut Capped> {
            self.$inner.capped()
        }
    };
}

pub(super) use forward;
