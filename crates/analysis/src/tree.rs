//! The call tree: totals for each path of nested scopes.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use scopestats_model::{SiteId, SortRows};

pub type NodeId = u32;

/// The parent of the outermost scopes. It stands for no scope.
pub const ROOT: NodeId = 0;
/// Mutual recursion makes new paths without end.
pub const DEFAULT_MAX_NODES: usize = 100_000;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Node {
    pub parent: NodeId,
    #[serde(skip)]
    pub site: SiteId,
    pub count: u64,
    pub total_ns: u64,
    pub self_ns: u64,
    /// The child that was looked up last, or [`ROOT`].
    #[serde(skip)]
    recent: (SiteId, NodeId),
}

impl Node {
    #[inline]
    pub fn add(&mut self, count: u64, total_ns: u64, self_ns: u64) {
        self.count = self.count.wrapping_add(count);
        self.total_ns = self.total_ns.saturating_add(total_ns);
        self.self_ns = self.self_ns.saturating_add(self_ns);
    }
}

/// Where a scope's time goes.
#[derive(Clone, Copy, Default)]
pub struct TreePosition {
    pub node: NodeId,
    /// The tree was full, so `node` is the nearest ancestor, and takes this scope's time as its own.
    pub folded: bool,
}

#[derive(Clone)]
pub struct Tree {
    /// A parent comes before its children.
    nodes: Vec<Node>,
    children: HashMap<(NodeId, SiteId), NodeId>,
    pub max_nodes: usize,
}

impl Default for Tree {
    fn default() -> Self {
        let nodes = vec![Node::default()];
        Self {
            nodes,
            children: HashMap::default(),
            max_nodes: DEFAULT_MAX_NODES,
        }
    }
}

impl Tree {
    #[inline(always)]
    pub fn enter(&mut self, parent: TreePosition, site: SiteId) -> TreePosition {
        match self.nodes[parent.node as usize].recent {
            _ if parent.folded => parent,
            (recent, node) if recent == site && node != ROOT => TreePosition {
                node,
                folded: false,
            },
            _ => self.look_up(parent.node, site),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, parent: NodeId, site: SiteId) -> TreePosition {
        let node = match self.children.get(&(parent, site)) {
            Some(&node) => node,
            None if self.is_full() => {
                return TreePosition {
                    node: parent,
                    folded: true,
                };
            }
            None => {
                let node = self.nodes.len() as NodeId;
                self.nodes.push(Node {
                    parent,
                    site,
                    ..Node::default()
                });
                self.children.insert((parent, site), node);
                node
            }
        };
        self.nodes[parent as usize].recent = (site, node);
        TreePosition {
            node,
            folded: false,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, position: TreePosition, count: u64, total_ns: u64, self_ns: u64) {
        let node = &mut self.nodes[position.node as usize];
        if position.folded {
            node.add(0, 0, self_ns)
        } else {
            node.add(count, total_ns, self_ns)
        }
    }

    pub fn is_full(&self) -> bool {
        self.nodes.len() > self.max_nodes
    }

    /// All but the root.
    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        (0..).zip(&self.nodes).skip(1)
    }

    /// The sites from `node` outwards.
    pub fn ancestry(&self, node: NodeId) -> impl Iterator<Item = SiteId> {
        let ids = std::iter::successors(Some(node), |&id| Some(self.nodes[id as usize].parent));
        (ids.take_while(|&id| id != ROOT)).map(|id| self.nodes[id as usize].site)
    }

    /// The node around `node` if that is a scope of `site`, and else `node` itself.
    pub fn outside(&self, node: NodeId, site: SiteId) -> NodeId {
        match &self.nodes[node as usize] {
            it if node != ROOT && it.site == site => it.parent,
            _ => node,
        }
    }

    pub fn emptied(&self) -> Self {
        let empty = |&node| Node {
            count: 0,
            total_ns: 0,
            self_ns: 0,
            ..node
        };
        Self {
            nodes: self.nodes.iter().map(empty).collect(),
            children: self.children.clone(),
            ..*self
        }
    }

    /// Adds a node of another tree, given where its parent went. Returns where it went.
    pub fn graft(&mut self, parent: TreePosition, node: &Node) -> TreePosition {
        let position = self.enter(parent, node.site);
        self.add(position, node.count, node.total_ns, node.self_ns);
        position
    }

    /// Returns where each of `other`'s nodes went.
    pub fn merge(&mut self, other: &Self) -> Vec<TreePosition> {
        let mut positions = vec![TreePosition::default()];
        for (_, node) in other.nodes() {
            positions.push(self.graft(positions[node.parent as usize], node));
        }
        positions
    }

    /// Each node but the root with its depth, parents first, and siblings by falling total time.
    pub fn walk(&self) -> Vec<(u32, &Node)> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate().skip(1).rev() {
            children[node.parent as usize].push(id);
        }
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut pending = vec![(0, ROOT as usize)];
        while let Some((depth, id)) = pending.pop() {
            order.extend((depth > 0).then(|| (depth - 1, &self.nodes[id])));
            children[id].sort_rows_by_key(|&child| self.nodes[child].total_ns);
            pending.extend(children[id].iter().map(|&child| (depth + 1, child)));
        }
        order
    }
}
