//! The places and transitions of a file, with each instance of a subnet written out.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::{MODEL, Node};
use crate::read::code::{Name, Type};
use crate::read::{MAX_ATTRIBUTES, MAX_ITEMS, within_limit};
use scopestats_model::error::Result;

const MAX_SUBNET_DEPTH: usize = 16;

pub struct Net<'a> {
    /// The first is the file's own net.
    pub instances: Vec<Instance<'a>>,
    /// By their id, after the ids of the instances around them, as in `instance::place`.
    pub places: IndexMap<String, FlatPlace<'a>>,
    /// Each with its instance, in the order in which they take turns.
    pub transitions: Vec<(usize, &'a Node)>,
}

pub struct Instance<'a> {
    pub definition: &'a Node,
    /// The entry of `componentInstances`.
    pub usage: Option<&'a Node>,
    /// What comes before the ids of its parts, and before their names.
    pub id_prefix: String,
    pub name_prefix: String,
}

pub struct FlatPlace<'a> {
    pub node: &'a Node,
    pub instance: usize,
    pub full_name: String,
    /// It is empty for a plain count.
    pub attributes: Rc<[(Name, Type)]>,
    /// Those that move its tokens. Their derivatives add up.
    pub equations: Vec<&'a Node>,
}

/// The items of one of a net's lists, by their id.
fn by_id<'a>(net: &'a Node, key: &str) -> Result<HashMap<Rc<str>, &'a Node>> {
    let (items, owner) = (net.list(key, MODEL)?, format!("an item of {key}"));
    within_limit(items.len(), MAX_ITEMS, key).map_err(|it| net.error(it))?;
    items
        .iter()
        .map(|it| Ok((it.text("id", &owner)?, it)))
        .collect()
}

/// The item whose id is in `key`, if that is given.
fn referred<'a>(
    node: &Node,
    key: &str,
    owner: &str,
    lists: &[&HashMap<Rc<str>, &'a Node>],
) -> Result<Option<&'a Node>> {
    let id = node.text_or(key, owner, "")?;
    match lists.iter().find_map(|list| list.get(&id)) {
        None if !id.is_empty() => {
            Err((node.need(key, owner)?).error(format!("{owner} has the unknown {key} {id:?}")))
        }
        found => Ok(found.copied()),
    }
}

/// A place names one equation itself, or in some revisions has a list of entries that each do.
fn equations_of<'a>(
    place: &Node,
    owner: &str,
    all: &HashMap<Rc<str>, &'a Node>,
) -> Result<Vec<&'a Node>> {
    let entries = match place.list("dynamics", owner)? {
        [] => std::slice::from_ref(place),
        entries => entries,
    };
    within_limit(entries.len(), MAX_ITEMS, "dynamics").map_err(|it| place.error(it))?;
    let equation = |entry| referred(entry, "differentialEquationId", owner, &[all]).transpose();
    entries.iter().filter_map(equation).collect()
}

fn attributes(color: &Node) -> Result<Rc<[(Name, Type)]>> {
    let owner = format!("the type {:?}", color.text("name", "a type")?);
    let (elements, mut attributes) = (color.list("elements", &owner)?, IndexMap::new());
    within_limit(elements.len(), MAX_ATTRIBUTES, &owner).map_err(|it| color.error(it))?;
    for element in elements {
        let name = element.text("name", &format!("an element of {owner}"))?;
        let kind = match &*element.text("type", &format!("{name:?} in {owner}"))? {
            "real" => Type::Real,
            "integer" => Type::Integer,
            "boolean" => Type::Boolean,
            "string" => Type::Text,
            "uuid" => Type::Uuid,
            other => {
                return Err(element.error(format!(
                    "{name:?} in {owner} has the unknown type {other:?}"
                )));
            }
        };
        if attributes.insert(name.clone(), kind).is_some() {
            return Err(element.error(format!("{owner} has two elements named {name:?}")));
        }
    }
    Ok(attributes.into_iter().collect())
}

impl<'a> Net<'a> {
    pub fn flatten(root: &'a Node) -> Result<Self> {
        let mut net = Self {
            instances: Vec::new(),
            places: IndexMap::new(),
            transitions: Vec::new(),
        };
        let instance = Instance {
            definition: root,
            usage: None,
            id_prefix: String::new(),
            name_prefix: String::new(),
        };
        net.add(
            instance,
            &[by_id(root, "types")?, by_id(root, "subnets")?],
            0,
        )?;
        match net.places.is_empty() {
            true => Err(root.error("the model has no places")),
            false => Ok(net),
        }
    }

    pub fn root(&self) -> &'a Node {
        self.instances[0].definition
    }

    fn add(
        &mut self,
        instance: Instance<'a>,
        shared: &[HashMap<Rc<str>, &'a Node>; 2],
        depth: usize,
    ) -> Result<()> {
        let ([root_types, subnets], net, index) =
            (shared, instance.definition, self.instances.len());
        let (id_prefix, name_prefix) = (instance.id_prefix.clone(), instance.name_prefix.clone());
        self.instances.push(instance);
        let (types, equations) = (by_id(net, "types")?, by_id(net, "differentialEquations")?);
        for node in net.list("places", MODEL)? {
            let full_name = format!("{name_prefix}{}", node.text("name", "a place")?);
            let owner = format!("the place {full_name:?}");
            let color = referred(node, "colorId", &owner, &[&types, root_types])?;
            let attributes = color.map_or(Ok([].into()), attributes)?;
            let can_move = attributes.iter().any(|(_, kind)| *kind == Type::Real);
            let equations = match can_move && node.flag("dynamicsEnabled", &owner)? {
                true => equations_of(node, &owner, &equations)?,
                false => Vec::new(),
            };
            let id = format!("{id_prefix}{}", node.text("id", &owner)?);
            let place = FlatPlace {
                node,
                instance: index,
                full_name,
                attributes,
                equations,
            };
            if self.places.insert(id, place).is_some() {
                return Err(node.error(format!("{owner} has the id of an earlier place")));
            }
            within_limit(self.places.len(), MAX_ITEMS, "places").map_err(|it| node.error(it))?;
        }
        for node in net.list("transitions", MODEL)? {
            self.transitions.push((index, node));
            within_limit(self.transitions.len(), MAX_ITEMS, "transitions")
                .map_err(|it| node.error(it))?;
        }
        for usage in net.list("componentInstances", MODEL)? {
            let name = usage.text("name", "a component instance")?;
            let owner = format!("the instance {name:?}");
            if depth == MAX_SUBNET_DEPTH {
                let problem =
                    format!("{owner} nests subnets deeper than the limit of {MAX_SUBNET_DEPTH}");
                return Err(usage.error(problem));
            }
            within_limit(self.instances.len(), MAX_ITEMS, "componentInstances")
                .map_err(|it| usage.error(it))?;
            let definition = referred(usage, "subnetId", &owner, &[subnets])?;
            let instance = Instance {
                definition: definition
                    .ok_or_else(|| usage.error(format!("{owner} has no subnetId")))?,
                usage: Some(usage),
                id_prefix: format!("{id_prefix}{}::", usage.text("id", &owner)?),
                name_prefix: format!("{name_prefix}{name}::"),
            };
            self.add(instance, shared, depth + 1)?;
        }
        Ok(())
    }

    /// The place at the end of an arc, and the name by which code in `instance` knows it.
    pub fn endpoint(&self, instance: usize, arc: &Node, owner: &str) -> Result<(usize, &str)> {
        let (end, instance) = (
            arc.get("endpoint").unwrap_or(arc),
            &self.instances[instance],
        );
        let id = match &*end.text_or("kind", owner, "place")? {
            "place" => end.text("placeId", owner)?.to_string(),
            "componentPort" => {
                format!(
                    "{}::{}",
                    end.text("componentInstanceId", owner)?,
                    end.text("portPlaceId", owner)?
                )
            }
            kind => return Err(end.error(format!("{owner} has the unknown kind {kind:?}"))),
        };
        let (index, _, place) = (self.places.get_full(&format!("{}{id}", instance.id_prefix)))
            .ok_or_else(|| end.error(format!("{owner} has the unknown place {id:?}")))?;
        let name = &place.full_name;
        Ok((
            index,
            name.strip_prefix(&instance.name_prefix).unwrap_or(name),
        ))
    }
}
