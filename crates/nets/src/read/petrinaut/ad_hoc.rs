//! A scenario of the kind `adhoc`: variables, and for each place a count or a table of rows.

use super::scenario::{Entry, fill, rounded_count};
use super::{Node, Reader, Source};
use crate::model::Place;
use crate::read::code::{Fields, Name, Value};
use crate::read::{MAX_ITEMS, Result, within_limit};

/// The identifier of the scenario parameter for an exposed variable: `baseLoad` becomes `base_load`.
fn snake_case(name: &str) -> String {
    let (mut words, mut previous) = (String::new(), '_');
    for next in name.chars() {
        if next.is_ascii_uppercase() && (previous.is_ascii_lowercase() || previous.is_ascii_digit())
        {
            words.push('_');
        }
        words.push(if next == '$' {
            '_'
        } else {
            next.to_ascii_lowercase()
        });
        previous = next;
    }
    words.trim_start_matches('_').to_owned()
}

impl Reader<'_> {
    /// The form's own `netParameters` are not read, since the scenario has them as overrides.
    pub(super) fn ad_hoc(
        &mut self,
        form: &Node,
        owner: &str,
        settings: Fields,
        places: &mut [Place],
    ) -> Result<()> {
        let mut visible = settings.clone();
        for (name, entry, node) in variables(form, owner)? {
            let value = match settings.get(&*snake_case(&name)) {
                Some(value) if node.flag("exposed", &entry.source.role)? => value.clone(),
                _ => self.compile(&entry.source, |compiler| entry.value(compiler))?,
            };
            visible.insert(name, value);
            self.bind_scenario(&visible)?;
        }
        for (id, node) in form.entries("places", owner)? {
            let index = (self.net.places.get_index_of(id))
                .ok_or_else(|| node.error(format!("{owner} has the unknown place {id:?}")))?;
            let (role, place) = (
                format!("{:?} in {owner}", places[index].name),
                &mut places[index],
            );
            match &*node.text("kind", &role)? {
                "uncoloured" => {
                    self.fill_count(&Entry::new(node.need("count", &role)?, role)?, index, place)?
                }
                "coloured" => self.ad_hoc_rows(node, &role, index, place)?,
                other => return Err(node.error(format!("{role} has the unknown kind {other:?}"))),
            }
        }
        Ok(())
    }

    fn ad_hoc_rows(
        &mut self,
        table: &Node,
        owner: &str,
        index: usize,
        place: &mut Place,
    ) -> Result<()> {
        let (variables, attributes) =
            (variables(table, owner)?, &self.net.places[index].attributes);
        let column = |name: &str| format!("the {name:?} of {owner}");
        let shared = attributes.iter().map(|(name, _)| {
            let node = table.get("sharedColumns").and_then(|it| it.get(name));
            node.map(|it| Entry::new(it, column(name))).transpose()
        });
        let shared = shared.collect::<Result<Vec<_>>>()?;
        for (position, row) in table.list("rows", owner)?.iter().enumerate() {
            let cells = row.list("cells", owner)?;
            if cells.len() > attributes.len() {
                return Err(row.error(format!(
                    "a row of {owner} has more cells than its type has elements"
                )));
            }
            let mut own = Vec::new();
            for (node, ((name, _), shared)) in cells.iter().zip(attributes.iter().zip(&shared)) {
                own.push(
                    shared
                        .is_none()
                        .then(|| Entry::new(node, column(name)))
                        .transpose()?,
                );
            }
            let count = match &*row.text("kind", &format!("a row of {owner}"))? {
                "fixed" => None,
                "template" => Some(Entry::new(
                    row.need("count", owner)?,
                    format!("a count of {owner}"),
                )?),
                other => {
                    return Err(
                        row.error(format!("a row of {owner} has the unknown kind {other:?}"))
                    );
                }
            };

            let whole_row = Source {
                node: row,
                role: format!("a row of {owner}"),
            };
            // The entry that is being compiled takes the blame.
            let mut culprit = count.as_ref().map_or(&whole_row, |it| &it.source);
            let compiler = &mut self.compiler;
            let mut tokens = || {
                let one = Value::real(compiler.graph.number(1.0));
                let given = count.as_ref().map_or(Ok(one), |it| it.value(compiler))?;
                let amount = rounded_count(compiler, &given)?;
                let parts = compiler.repeated(amount, |compiler, i| {
                    let i = if count.is_some() {
                        i
                    } else {
                        compiler.graph.number(position as f64)
                    };
                    compiler.scoped(|compiler| {
                        compiler.bind("i".into(), Value::real(i));
                        compiler.bind("count".into(), Value::real(amount));
                        for (name, entry, _) in &variables {
                            culprit = &entry.source;
                            compiler.spend(1)?;
                            let value = entry.value(compiler)?;
                            compiler.bind(name.clone(), value);
                        }
                        let mut fields = Fields::new();
                        for (column, (name, _)) in attributes.iter().enumerate() {
                            let entry = shared[column]
                                .as_ref()
                                .or_else(|| own.get(column)?.as_ref());
                            if let Some(entry) = entry.filter(|it| it.syntax.is_some()) {
                                culprit = &entry.source;
                                fields.insert(name.clone(), entry.value(compiler)?);
                            }
                        }
                        Value::record("attribute", fields)
                    })
                })?;
                culprit = &whole_row;
                fill(compiler, &whole_row, index, place, &Value::list(parts)?)
            };
            tokens().map_err(|message| culprit.error(self.compiler.line, &message))?;
        }
        Ok(())
    }
}

fn variables<'a>(holder: &'a Node, owner: &str) -> Result<Vec<(Name, Entry<'a>, &'a Node)>> {
    let nodes = holder.list("variables", owner)?;
    within_limit(nodes.len(), MAX_ITEMS, "variables").map_err(|it| holder.error(it))?;
    let variable = |node: &'a Node| {
        let name = node.text("name", &format!("a variable of {owner}"))?;
        let entry = Entry::new(node, format!("the variable {name:?} of {owner}"))?;
        Ok((name, entry, node))
    };
    nodes.iter().map(variable).collect()
}
