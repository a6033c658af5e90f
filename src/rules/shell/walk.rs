//! Control flow. Every branch is analysed, even one that cannot be reached.

use std::rc::Rc;

use rable::{CasePattern, ListItem, ListOperator, Node, NodeKind};

use super::parse::raw;
use super::scope::{Exit, Scope};
use crate::rules::Concern;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Flow, Word, is_listed};

/// A loop over more values is analysed for one unknown value.
const MAX_TURNS: usize = 200;
/// A loop whose scope has not settled after this many turns is opaque.
const MAX_UNSETTLED_TURNS: usize = 6;

impl Analyst<'_> {
    pub(super) fn sequence(&mut self, nodes: &[Node], scope: Scope, input: &Flow) -> Exit {
        let mut exit = Exit::success(scope.clone());
        for node in nodes {
            let next = self.after(exit.after(), node, &scope, input);
            exit = exit.then(next);
        }
        exit
    }

    /// Analyses a node that starts in `scope`. If nothing leads there, it is analysed all the same,
    /// in `fallback`, and leads nowhere.
    fn after(&mut self, scope: Option<Scope>, node: &Node, fallback: &Scope, input: &Flow) -> Exit {
        match scope {
            Some(scope) => self.node(node, scope, input),
            None => {
                Exit { output: Flow::tainted(self.node(node, fallback.clone(), input).output.taint), ..Exit::default() }
            }
        }
    }

    pub(super) fn node(&mut self, node: &Node, scope: Scope, input: &Flow) -> Exit {
        if !self.step() {
            return Exit::default();
        }
        match &node.kind {
            NodeKind::Empty | NodeKind::Comment { .. } => Exit::success(scope),
            NodeKind::Command { assignments, words, redirects } => {
                self.command(assignments, words, redirects, scope, input)
            }
            NodeKind::List { items } => self.list_of(items, scope, input),
            NodeKind::Pipeline { commands, .. } => self.pipeline(commands, scope, input),
            NodeKind::Time { pipeline, .. } => self.node(pipeline, scope, input),
            NodeKind::Negation { pipeline } => {
                let exit = self.node(pipeline, scope, input);
                Exit { success: exit.failure, failure: exit.success, ..exit }
            }
            NodeKind::Function { name, body } => {
                // The agent's shell may live on, and the function with it, under any program's name.
                if self.context.owner.is_none() {
                    self.runs(format!("the function {name}"), Concern::Opaque);
                }
                self.functions.insert(name.clone(), Rc::new((**body).clone()));
                Exit::success(scope)
            }
            NodeKind::Coproc { command, .. } => {
                self.runs("coproc", Concern::Opaque);
                Exit::either(scope.clone(), self.node(command, scope, input).output)
            }
            NodeKind::BraceGroup { redirects, .. }
            | NodeKind::Subshell { redirects, .. }
            | NodeKind::If { redirects, .. }
            | NodeKind::While { redirects, .. }
            | NodeKind::Until { redirects, .. }
            | NodeKind::For { redirects, .. }
            | NodeKind::ForArith { redirects, .. }
            | NodeKind::Select { redirects, .. }
            | NodeKind::Case { redirects, .. }
            | NodeKind::ConditionalExpr { redirects, .. }
            | NodeKind::ArithmeticCommand { redirects, .. } => self.in_each_folder(scope, |analyst, scope| {
                analyst.redirected(redirects, &scope.clone(), input, |analyst, input| {
                    analyst.compound(&node.kind, scope, input)
                })
            }),
            _ => {
                self.runs(node.to_string(), Concern::Opaque);
                Exit::either(scope, Flow::default())
            }
        }
    }

    fn compound(&mut self, kind: &NodeKind, scope: Scope, input: &Flow) -> Exit {
        match kind {
            NodeKind::BraceGroup { body, .. } => self.node(body, scope, input),
            NodeKind::Subshell { body, .. } => {
                if starts_with_subshell(body) {
                    self.runs("((", Concern::Opaque);
                }
                Exit::either(scope.clone(), self.node(body, scope, input).output)
            }
            NodeKind::If { condition, then_body, else_body, .. } => {
                let test = self.node(condition, scope.clone(), input);
                let then = self.after(test.success.clone(), then_body, &scope, input);
                let otherwise = match else_body {
                    Some(body) => self.after(test.failure.clone(), body, &scope, input),
                    None => Exit { success: test.failure.clone(), ..Exit::default() },
                };
                test.then(then.or(otherwise))
            }
            NodeKind::While { condition, body, .. } | NodeKind::Until { condition, body, .. } => {
                self.repeat(&[condition, body], scope, input)
            }
            NodeKind::For { var, words, body, .. } => self.for_loop(var, words.as_deref(), body, scope, input),
            NodeKind::Select { var, words, body, .. } => {
                self.runs("select", Concern::Opaque);
                self.for_loop(var, words.as_deref(), body, scope, input)
            }
            NodeKind::ForArith { init, cond, incr, body, .. } => {
                self.opaque(&format!("(({init}; {cond}; {incr}))"), &scope);
                self.repeat(&[body], scope, input)
            }
            NodeKind::Case { word, patterns, .. } => self.case(word, patterns, scope, input),
            NodeKind::ConditionalExpr { body, .. } => {
                self.condition(body, &scope);
                Exit::either(scope, Flow::of(Word::default()))
            }
            NodeKind::ArithmeticCommand { raw_content, .. } => {
                self.arithmetic(raw_content, &scope);
                Exit::either(scope, Flow::default())
            }
            _ => Exit::default(),
        }
    }

    fn list_of(&mut self, items: &[ListItem], scope: Scope, input: &Flow) -> Exit {
        let mut exit = Exit::success(scope.clone());
        let mut operator = ListOperator::Semi;
        for (command, next_operator) in flattened(items) {
            let (start, skipped) = match operator {
                ListOperator::And => (exit.success.take(), Exit { failure: exit.failure.take(), ..Exit::default() }),
                ListOperator::Or => (exit.failure.take(), Exit { success: exit.success.take(), ..Exit::default() }),
                ListOperator::Semi | ListOperator::Background => (exit.after(), Exit::default()),
            };
            let mut next = self.after(start, command, &scope, input);
            // What `cd x && pwd` prints is known only because the `cd` cannot fail.
            if skipped.after().is_some() {
                next = next.or(skipped);
            }
            exit = exit.then(next);
            operator = next_operator.unwrap_or(ListOperator::Semi);
            if operator == ListOperator::Background {
                exit = exit.or(Exit::either(scope.clone(), Flow::default()));
            }
        }
        exit
    }

    /// Bash runs every stage in a subshell, and zsh runs the last in the shell itself.
    fn pipeline(&mut self, stages: &[Node], scope: Scope, input: &Flow) -> Exit {
        let mut exit = Exit { output: input.clone(), ..Exit::default() };
        for (index, stage) in stages.iter().enumerate() {
            let piped = Flow { is_piped: index > 0 || input.is_piped, ..exit.output };
            exit = self.node(stage, scope.clone(), &piped);
        }
        let output = exit.output.clone();
        exit.or(Exit::either(scope, output))
    }

    /// Takes turns until the scope stops changing, so that it holds for any number of them.
    fn repeat(&mut self, parts: &[&Node], mut scope: Scope, input: &Flow) -> Exit {
        let mut output = Flow::default();
        for _ in 0..MAX_UNSETTLED_TURNS {
            let mut settled = Some(scope.clone());
            let mut start = settled.clone();
            for part in parts {
                let exit = self.after(start, part, &scope, input);
                output.taint |= exit.output.taint;
                start = exit.after();
                settled = Scope::join(Scope::join(settled, start.clone()), exit.jump);
            }
            match settled {
                Some(settled) if settled != scope => scope = settled,
                _ => return Exit::either(scope, output),
            }
        }
        self.runs("a loop", Concern::Opaque);
        Exit::either(scope, output)
    }

    fn for_loop(&mut self, name: &str, words: Option<&[Node]>, body: &Node, mut scope: Scope, input: &Flow) -> Exit {
        let values: Vec<Word> = match words {
            Some(words) => words.iter().flat_map(|word| self.words(raw(word), &scope)).collect(),
            None => self.words("\"$@\"", &scope),
        };
        if values.len() > MAX_TURNS
            || values.is_empty()
            || values.iter().any(|value| !value.is_known() || value.among.is_some())
        {
            let value = match values.as_slice() {
                [files] if files.among.is_some() => files.clone(),
                _ => Word::unknown(format!("${name}"), Word::joined(&values).taint),
            };
            self.assign(name, value, false, &mut scope.variables);
            return self.repeat(&[body], scope, input);
        }
        let mut left_early = None;
        let mut output = Flow::default();
        for value in values {
            self.assign(name, value, false, &mut scope.variables);
            let exit = self.node(body, scope.clone(), input);
            output.taint |= exit.output.taint;
            scope = Scope::join(exit.after(), exit.jump.clone()).unwrap_or(scope);
            left_early = Scope::join(left_early, exit.jump);
        }
        Exit::either(Scope::join(left_early, Some(scope.clone())).unwrap_or(scope), output)
    }

    fn case(&mut self, subject: &Node, clauses: &[CasePattern], scope: Scope, input: &Flow) -> Exit {
        self.value(raw(subject), &scope);
        let mut exit = Exit::either(scope.clone(), Flow::default());
        for clause in clauses {
            clause.patterns.iter().for_each(|pattern| drop(self.value(raw(pattern), &scope)));
            if let Some(body) = &clause.body {
                // A clause that ends in `;&` runs on into the next.
                let start = if clauses.iter().all(|clause| clause.terminator == ";;") {
                    Some(scope.clone())
                } else {
                    exit.after()
                };
                exit = exit.or(self.after(start, body, &scope, input));
            }
        }
        exit
    }

    /// `[[ ]]` evaluates the sides of a numeric test, and the name after `-v`, as code.
    fn condition(&mut self, node: &Node, scope: &Scope) {
        match &node.kind {
            NodeKind::CondAnd { left, right } | NodeKind::CondOr { left, right } => {
                self.condition(left, scope);
                self.condition(right, scope);
            }
            NodeKind::CondNot { operand: inner } | NodeKind::CondParen { inner } => self.condition(inner, scope),
            NodeKind::UnaryTest { op, operand } => {
                let value = self.value(raw(operand), scope);
                match op.as_str() {
                    "-n" | "-z" => {}
                    "-v" | "-R" => drop(self.opaque(&value.text, scope)),
                    _ => self.list(&value),
                }
            }
            NodeKind::BinaryTest { op, left, right } => {
                for side in [left, right] {
                    let value = self.value(raw(side), scope);
                    if is_listed("-eq -ne -lt -le -gt -ge", op) && !is_listed("$? $#", &value.text) {
                        self.arithmetic(&value.text, scope);
                    }
                }
            }
            _ => drop(self.value(raw(node), scope)),
        }
    }
}

/// The parser nests a list to the left, one level for each item.
fn flattened(mut items: &[ListItem]) -> Vec<(&Node, Option<ListOperator>)> {
    let mut flat = Vec::new();
    let mut outer_operator = None;
    while let Some((first, later)) = items.split_first() {
        flat.extend(later.iter().rev().map(|item| (&item.command, item.operator.or(outer_operator))));
        outer_operator = first.operator.or(outer_operator);
        items = match &first.command.kind {
            NodeKind::List { items } => items,
            _ => {
                flat.push((&first.command, outer_operator));
                break;
            }
        };
    }
    flat.reverse();
    flat
}

/// The parser and bash differ on when `((` opens a sum rather than two subshells.
fn starts_with_subshell(mut node: &Node) -> bool {
    loop {
        let first = match &node.kind {
            NodeKind::List { items } => items.first().map(|item| &item.command),
            NodeKind::Pipeline { commands, .. } => commands.first(),
            kind => return matches!(kind, NodeKind::Subshell { .. }),
        };
        let Some(first) = first else { return false };
        node = first;
    }
}
