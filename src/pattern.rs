//! The command patterns of `allow`, `ask` and `deny`, and the wildcard that they share with the rules.

/// A command's words, with wildcards. A `*` of its own stands for any number of words, and one
/// inside a word for any characters of that word.
pub(crate) struct Pattern(Vec<String>);

impl Pattern {
    /// Splits and unquotes as a shell would. An error says what is wrong.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let words = shlex::split(text).ok_or("has an unclosed quote")?;
        let is_operator = |word: &String| is_listed("| || && ; & > >> < 2>* *;", word);
        if words.is_empty()
            || words.iter().any(is_operator)
            || words.first().is_some_and(|first| first.contains(['(', '=']))
        {
            return Err(
                "must be one plain command, such as \"cargo test *\"; each part of a compound command is matched by itself",
            );
        }
        // Elsewhere `git push:*` means any arguments. Here it would silently match nothing.
        if words.last().is_some_and(|word| word.ends_with(":*"))
            && words.len() <= 2
            && !is_listed("rake rails yarn pnpm task", text.split(' ').next().unwrap_or_default())
        {
            return Err("must end in \" *\", not \":*\", to stand for any arguments");
        }
        let home = std::env::home_dir().unwrap_or_default();
        let expand = |word: String| match word.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            Some(rest) => format!("{}{rest}", home.display()),
            None => word,
        };
        Ok(Self(words.into_iter().map(expand).collect()))
    }

    pub fn is_exact(&self) -> bool {
        !self.0.iter().any(|word| word.contains('*'))
    }

    /// Word for word. A wildcard inside a word does not reach up through `..`.
    pub fn matches(&self, words: &[String]) -> bool {
        // For each count of words, whether the pattern so far can have used up that many.
        let mut reached: Vec<bool> = (0..=words.len()).map(|count| count == 0).collect();
        for part in &self.0 {
            let first = reached.iter().position(|here| *here).unwrap_or(usize::MAX);
            let is_it = |word: &String| part == word || fits(part, word) && !word.split('/').any(|step| step == "..");
            reached = match part.as_str() {
                "*" => (0..=words.len()).map(|count| count >= first).collect(),
                _ => [false]
                    .into_iter()
                    .chain(reached.iter().zip(words).map(|(here, word)| *here && is_it(word)))
                    .collect(),
            };
        }
        reached.last() == Some(&true)
    }

    /// A restriction is read widely: further arguments may stand anywhere after the program and
    /// its subcommand, and options may come in any order or be bundled.
    pub fn restricts(&self, words: &[String]) -> bool {
        self.matches(words)
            || fits(&self.0.join(" "), &words.join(" ")) && words.len() > 1
            || Self(usual_spelling(&self.0)).matches_loosely(&usual_spelling(words))
    }

    fn matches_loosely(&self, words: &[String]) -> bool {
        let is_option = |word: &&String| word.len() > 1 && word.starts_with('-');
        let has_option = |option: &String| {
            let is_bundled = |letter| {
                words.iter().any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
            };
            words.iter().any(|word| fits(option, word) || word.split_once('=').is_some_and(|(name, _)| name == option))
                || !option.starts_with("--") && option.chars().skip(1).all(is_bundled)
        };
        let mut loose = Vec::new();
        for (index, operand) in self.0.iter().filter(|word| !is_option(word)).enumerate() {
            loose.extend((index > 1).then(|| "*".to_owned()));
            loose.push(operand.clone());
        }
        loose.push("*".into());
        let operands: Vec<String> = words.iter().filter(|word| !is_option(word)).cloned().collect();
        Self(loose).matches(&operands) && self.0.iter().filter(is_option).all(has_option)
    }
}

/// Folds the commonest ways to say the same thing.
fn usual_spelling(words: &[String]) -> Vec<String> {
    let program = words.first().map_or("", String::as_str);
    let spell = |(index, word): (usize, &String)| match (program, index, word.as_str()) {
        ("cargo" | "npm" | "pnpm", 1, "t") => "test".into(),
        ("cargo", 1, "b") => "build".into(),
        ("cargo", 1, "c") => "check".into(),
        ("cargo", 1, "r") | ("npm", 1, "run-script") => "run".into(),
        ("npm" | "pnpm" | "bun", 1, "i") | ("npm", 1, "add") => "install".into(),
        (_, _, "--force") => "-f".into(),
        (_, _, "--recursive") => "-r".into(),
        ("rm" | "cp", _, option) if option.starts_with('-') => option.replace('R', "r"),
        (_, 1.., path) => path.trim_start_matches("./").into(),
        _ => word.clone(),
    };
    words.iter().enumerate().map(spell).collect()
}

/// Whether `text` fits a pattern in which `*` stands for any run of characters.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let rest = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    rest.and_then(|rest| middle.split('*').try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

/// Whether `word` is among the words of `list`, where each may hold `*`.
pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|pattern| fits(pattern, word))
}
