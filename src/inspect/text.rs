//! A [`Census`] for people to read.

use super::census::{Census, Entry, ScopeEntry};
use super::{Label, Name};
use crate::thread::{Handle, Reason};
use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

/// An entry, and the means to name the threads that it refers to.
struct Line<'a>(&'a Entry, &'a HashMap<u64, &'a Entry>);

fn label<'a>(by_id: &HashMap<u64, &'a Entry>, id: u64) -> Label<'a> {
    Label(Handle(id), by_id.get(&id).map_or(&[], |entry| &entry.name))
}

impl Display for Line<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Entry { id, state, waited_ms, waits_on, system_call, .. } = self.0;
        write!(out, "{} {state}", label(self.1, *id))?;
        if let Some(millis) = waited_ms {
            write!(out, ", for {millis} ms")?;
        }
        match (*waits_on, system_call) {
            (Some(0), _) => out.write_str(", held by an OS thread"),
            (Some(id), _) if state.waits_for == Some(Reason::Join) => {
                write!(out, ", joining {}", label(self.1, id))
            }
            (Some(id), _) => write!(out, ", held by {}", label(self.1, id)),
            (None, Some(call)) => write!(out, ", blocked in {call}"),
            (None, None) => Ok(()),
        }
    }
}

impl Display for Census {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let by_id: HashMap<_, _> = self.threads.iter().map(|entry| (entry.id, entry)).collect();
        writeln!(out, "{}", threads(self.threads.len()))?;
        for cycle in &self.cycles {
            writeln!(out, "\ndeadlock: each of these waits for the next, and the last for the first")?;
            cycle.iter().try_for_each(|id| writeln!(out, "  {}", Line(by_id[id], &by_id)))?;
        }
        self.write_scopes(out, &by_id)?;
        let mut groups = vec![Vec::new(); self.stacks.len() + 1];
        for entry in &self.threads {
            groups[entry.stack.unwrap_or(self.stacks.len())].push(entry);
        }
        groups.retain(|group| !group.is_empty());
        // The odd thread out is the one that the reader is looking for.
        groups.sort_by_key(Vec::len);
        for group in groups {
            let frames = group[0].stack.map(|index| &self.stacks[index]);
            match frames {
                Some(frames) => write!(out, "\n{} with this stack\n{frames}", threads(group.len())),
                None => writeln!(out, "\n{} with no stack to show", threads(group.len())),
            }?;
            group.iter().try_for_each(|entry| writeln!(out, "  {}", Line(entry, &by_id)))?;
        }
        Ok(())
    }
}

impl Census {
    fn write_scopes(&self, out: &mut Formatter<'_>, by_id: &HashMap<u64, &Entry>) -> fmt::Result {
        /// Deeper levels are not indented further, which keeps the text's size linear.
        const DEEPEST: usize = 32;
        enum Node<'a> {
            Scope(usize),
            Thread(&'a Entry),
        }
        let mut children = vec![Vec::new(); self.scopes.len()];
        self.threads
            .iter()
            .for_each(|entry| entry.scope.into_iter().for_each(|scope| children[scope].push(entry)));
        let mut owned: HashMap<u64, Vec<usize>> = HashMap::new();
        self.scopes
            .iter()
            .enumerate()
            .for_each(|(index, scope)| owned.entry(scope.owner).or_default().push(index));
        let is_root =
            |&index: &usize| by_id.get(&self.scopes[index].owner).is_none_or(|owner| owner.scope.is_none());
        let mut left: Vec<_> =
            (0..self.scopes.len()).filter(is_root).rev().map(|root| (0, Node::Scope(root))).collect();
        if !left.is_empty() {
            writeln!(out)?;
        }
        while let Some((depth, node)) = left.pop() {
            write!(out, "{:1$}", "", 2 * DEEPEST.min(depth))?;
            match node {
                Node::Scope(index) => {
                    let ScopeEntry { name, owner } = &self.scopes[index];
                    write!(out, "scope \"{}\"", Name(name))?;
                    match owner {
                        _ if depth > 0 => writeln!(out),
                        0 => writeln!(out, " of an OS thread"),
                        &owner => writeln!(out, " of {}", label(by_id, owner)),
                    }?;
                    left.extend(children[index].iter().rev().map(|child| (depth + 1, Node::Thread(child))));
                }
                Node::Thread(entry) => {
                    writeln!(out, "{}", label(by_id, entry.id))?;
                    let scopes = owned.get(&entry.id).into_iter().flatten();
                    left.extend(scopes.rev().map(|&scope| (depth + 1, Node::Scope(scope))));
                }
            }
        }
        Ok(())
    }
}

fn threads(count: usize) -> impl Display {
    fmt::from_fn(move |out| write!(out, "{count} thread{}", if count == 1 { "" } else { "s" }))
}
