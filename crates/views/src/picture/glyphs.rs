//! Finds a font for each character: the built-in DejaVu Sans, or else one of the system's.

use std::cell::RefCell;
use std::sync::LazyLock;

use foldhash::HashMap;
use fontdb::{Database, FaceInfo, Style, Weight};
use ttf_parser::{Face, GlyphId};

static BUILT_IN: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the built-in font is sound"));

/// They are opened only once a character needs them. Plain ones are first.
static SYSTEM: LazyLock<Vec<Face<'static>>> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    let rank = |it: &FaceInfo| {
        let name = it.post_script_name.clone();
        let heft = it.weight.0.abs_diff(Weight::NORMAL.0);
        (
            it.style != Style::Normal,
            heft,
            !name.contains("Sans"),
            name,
        )
    };
    let mut ranked = Vec::from_iter(fonts.faces().map(|it| (rank(it), it.id)));
    ranked.sort();
    let open = |(_, id)| {
        // SAFETY: the file is mapped, so it must not change. Packages replace a font's file whole.
        let (data, index) = unsafe { fonts.make_shared_face_data(id) }?;
        Face::parse((**Box::leak(Box::new(data))).as_ref(), index).ok()
    };
    ranked.into_iter().filter_map(open).collect()
});

#[derive(Clone, Copy)]
pub struct Glyph {
    pub face: &'static Face<'static>,
    pub id: GlyphId,
}

impl Glyph {
    /// `None` if no font has an outline for it.
    pub fn of(character: char) -> Option<Self> {
        thread_local! {
            static FOUND: RefCell<HashMap<char, Option<Glyph>>> = RefCell::default();
        }
        let within = |face: &'static Face<'static>| {
            let id = face.glyph_index(character)?;
            Some(Self { face, id })
        };
        let is_drawn =
            |it: &Self| character.is_whitespace() || it.face.glyph_bounding_box(it.id).is_some();
        let find = || within(&BUILT_IN).or_else(|| SYSTEM.iter().filter_map(within).find(is_drawn));
        FOUND.with_borrow_mut(|found| *found.entry(character).or_insert_with(find))
    }

    /// From the font's units to shares of its size.
    pub fn scale(self) -> f32 {
        1.0 / f32::from(self.face.units_per_em())
    }

    /// As a share of the font's size.
    pub fn advance(self) -> f32 {
        f32::from(self.face.glyph_hor_advance(self.id).unwrap_or(0)) * self.scale()
    }
}
