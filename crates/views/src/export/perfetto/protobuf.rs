//! The three kinds of protobuf field that Perfetto's messages need.

const VARINT: u64 = 0;
const LENGTH_DELIMITED: u64 = 2;

#[derive(Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    pub fn number(&mut self, field: u64, value: u64) -> &mut Self {
        self.varint(field << 3 | VARINT);
        self.varint(value);
        self
    }

    pub fn text(&mut self, field: u64, text: &str) -> &mut Self {
        self.nested(field, |message| {
            message.0.extend_from_slice(text.as_bytes())
        })
    }

    pub fn nested(&mut self, field: u64, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.varint(field << 3 | LENGTH_DELIMITED);
        let start = self.0.len();
        fill(self);
        // The length is known only now, but goes first.
        let end = self.0.len();
        self.varint((end - start) as u64);
        let length_bytes = self.0.len() - end;
        self.0[start..].rotate_right(length_bytes);
        self
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}
