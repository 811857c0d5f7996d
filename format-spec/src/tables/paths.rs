//! Nodes by their paths.

use crate::Tables;

impl Tables {
    /// The names from the top of the tree down to a node, joined by `/`. Nodes that have no name are
    /// left out, so several nodes may have one path. `None` if there is no such node.
    pub fn node_path(&self, node: u32) -> Option<String> {
        self.nodes.get(node as usize)?;
        let mut names: Vec<&str> = self.names_above(node).collect();
        names.reverse();
        Some(names.join("/"))
    }

    /// The first node whose [path](Self::node_path) is `path` or, if there is none, the first whose
    /// path ends with it: `"Door"` and `"Kitchen/Door"` both find `"House/Kitchen/Door"`.
    pub fn find_node(&self, path: &str) -> Option<u32> {
        let mut first_ending = None;
        for (index, _) in (0..).zip(&self.nodes).filter(|(_, node)| !node.name.is_empty()) {
            // A name may hold a slash itself, so the path is matched and never split.
            let (mut names, mut rest) = (self.names_above(index), Some(path));
            while let Some(unmatched) = rest {
                match names.next().and_then(|name| unmatched.strip_suffix(name)) {
                    Some("") if names.next().is_none() => return Some(index),
                    Some("") => (first_ending, rest) = (first_ending.or(Some(index)), None),
                    before => rest = before.and_then(|before| before.strip_suffix('/')),
                }
            }
        }
        first_ending
    }

    fn names_above(&self, node: u32) -> impl Iterator<Item = &str> {
        let line = std::iter::successors(Some(node), |&node| self.nodes[node as usize].parent);
        line.map(|node| self.nodes[node as usize].name.as_str()).filter(|name| !name.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use crate::{Node, Tables};

    #[test]
    fn a_whole_path_wins_over_an_ending_and_nameless_nodes_do_not_count() {
        let node =
            |(name, parent): (&str, _)| Node { name: name.into(), parent, ..Node::default() };
        let nodes = [
            ("House", None),
            ("", Some(0)),
            ("Door", Some(1)),
            ("In/Out", Some(0)),
            ("Door", Some(3)),
            ("Door", None),
        ];
        let tables = Tables { nodes: nodes.map(node).into(), ..Tables::default() };
        assert_eq!(tables.node_path(2).as_deref(), Some("House/Door"));
        assert_eq!(tables.node_path(6), None);
        let paths = ["House/Door", "In/Out/Door", "Door", "oor", "", "House/"];
        assert_eq!(
            paths.map(|it| tables.find_node(it)),
            [Some(2), Some(4), Some(5), None, None, None]
        );
    }
}
