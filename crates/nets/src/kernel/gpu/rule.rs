//! A rule's turn as WGSL: its guards, the search for a candidate, and its firing.

use super::code::{input, operand, steps, word};
use crate::kernel::plan::Plan;
use crate::kernel::program::{Chance, Guard, Operand, Pick, Rule};

pub fn turn(plan: &Plan, index: usize) -> String {
    let rule = &plan.program.rules[index];
    let mut text = "{ var enabled = is_real; ".to_owned();
    for guard in &rule.guards {
        let holds = match *guard {
            Guard::AtLeast { place, weight } => format!("count{place} >= {weight}u"),
            Guard::Below { place, weight } => format!("count{place} < {weight}u"),
            Guard::Room {
                place,
                gain,
                capacity,
            } => {
                format!(
                    "count{place} + pending{place} + {gain}u <= {}",
                    input(plan, capacity)
                )
            }
        };
        text += &format!("enabled &= {holds}; ");
    }
    text += "is_live |= enabled; ";
    text += &search(plan, index, rule);
    if rule.moves_tokens() {
        text += &format!("if fired {{ {}}} ", transfer(plan, rule));
    }
    for (place, weight) in &rule.takes {
        text += &format!("count{place} -= u32(fired) * {weight}u; ");
    }
    for (place, weight) in &rule.gives {
        text += &format!("pending{place} += u32(fired) * {weight}u; ");
    }
    text.extend((rule.flag).map(|variable| format!("variable{variable} = f32(fired); ")));
    text + "}"
}

/// Sets `fired`, and each `pick` to its position.
fn search(plan: &Plan, index: usize, rule: &Rule) -> String {
    let accepts = match &rule.chance {
        Chance::Steady(it) => format!("drawn < {}", operand(plan, Operand::Input(*it))),
        Chance::Hazard(code) => {
            format!(
                "drawn < threshold({}, enabled, {index}u)",
                operand(plan, code.result)
            )
        }
        Chance::Predicate(code) => format!("!({} == 0.0)", operand(plan, code.result)),
    };
    let steps = rule.code().map_or(String::new(), |code| steps(plan, code));
    let attempt = format!("{steps}fired = enabled & ({accepts}); ");

    let mut text = format!("let drawn = draw({index}u); var fired = false; ");
    for (number, pick) in rule.picks.iter().enumerate() {
        text += &format!("var pick{number} = {}u; ", pick.ordinal);
    }
    let searched = Vec::from_iter(
        rule.picks
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_searched),
    );
    if searched.is_empty() {
        return text + &format!("{{ {attempt}}} ");
    }
    // One loop, however many picks there are. Trials then wait for one another only at its end.
    let next = next_candidate(plan, &searched);
    text + &format!("while enabled {{ {attempt}if fired {{ break; }} {next}}} ")
}

/// Moves the last pick that can move, and starts the later ones afresh. If none can, clears `enabled`.
fn next_candidate(plan: &Plan, searched: &[(usize, &Pick)]) -> String {
    let mut text = "var has_moved = false; ".to_owned();
    for (number, pick) in searched.iter().rev() {
        let (place, rest) = (
            plan.program.stores[pick.store].place,
            pick.weight - pick.ordinal,
        );
        text += &format!(
            "pick{number} += u32(!has_moved); has_moved |= pick{number} + {rest}u <= count{place}; \
             let restarts{number} = !has_moved; "
        );
    }
    for (number, pick) in &searched[1..] {
        let first = match pick.ordinal {
            0 => "0u".to_owned(),
            _ => format!("pick{} + 1u", number - 1),
        };
        text += &format!("pick{number} = select(pick{number}, {first}, restarts{number}); ");
    }
    text + "enabled = has_moved; "
}

/// Works out the kernel, and moves the tokens. The counts are still those from before the firing.
fn transfer(plan: &Plan, rule: &Rule) -> String {
    let stores = &plan.program.stores;
    let length = |store: usize| format!("count{0} + pending{0}", stores[store].place);
    let mut text = steps(plan, &rule.kernel);
    let mut gains = vec![0i32; stores.len()];

    let taken = Vec::from_iter(rule.picks.iter().enumerate().filter(|(_, it)| it.is_taken));
    for arc in taken.chunk_by(|(_, a), (_, b)| a.store == b.store) {
        let (first, &Pick { store, weight, .. }) = arc[0];
        gains[store] -= weight as i32;
        text += &format!(
            "for (var gap = pick{first}; gap + {weight}u < {}; gap++) {{ var filler = gap; ",
            length(store)
        );
        text.extend(
            (arc.iter()).map(|(number, _)| format!("filler += u32(filler >= pick{number}); ")),
        );
        for attribute in 0..stores[store].attributes.len() {
            let [to, from] = ["gap", "filler"].map(|it| word(plan, store, it, attribute));
            text += &format!("after[{to}] = after[{from}]; ");
        }
        text += "} ";
    }
    for made in &rule.kernel.result {
        let store = made.store;
        // A trial that outgrows a list writes over its own other ones, and its tile is void anyway.
        text += &format!(
            "{{ let end = {} + {}u; most{store} = max(most{store}, end + 1u); ",
            length(store),
            gains[store] as u32
        );
        gains[store] += 1;
        for (attribute, &value) in made.attributes.iter().enumerate() {
            let (to, value) = (word(plan, store, "end", attribute), operand(plan, value));
            text += &format!("after[{to}] = bitcast<u32>({value}); ");
        }
        text += "} ";
    }
    text
}
