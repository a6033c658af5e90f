//! What outlives a process: the ledger, each review's trace, the queue, and the breaker's counters.
//!
//! One SQLite file in write-ahead mode, since every hook call is a new process and many run at once.

mod counters;
#[cfg(feature = "cli")]
mod handed_on;
#[cfg(feature = "cli")]
pub(crate) mod history;
#[cfg(feature = "cli")]
mod journal;
mod ledger;
mod rows;
#[cfg(feature = "cli")]
pub(crate) mod stats;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

pub(crate) use counters::{Baseline, Denials};
pub(crate) use ledger::Record;

use crate::private;

/// Step `n` takes a store from version `n` to `n + 1`. A released step never changes.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
/// Each process that opens the store reads the whole log.
const MAX_LOG_BYTES: u64 = 128 << 10;
const LOCK_WAIT: Duration = Duration::from_secs(5);

/// The store. It opens on first use, so a broken one fails a decision and not the program.
pub struct Store {
    path: Option<PathBuf>,
    connection: Mutex<Option<Connection>>,
}

/// Why the store cannot be used, and how to recover.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

/// A view of the store inside one transaction.
pub(crate) struct Tables<'a>(&'a Connection);

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it has format {0}, which is newer than this program")]
    TooNew(u32),
}

impl Store {
    /// The store in a file, which is created for its owner alone if need be.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), connection: Mutex::default() }
    }

    /// A store that ends with this value.
    pub fn in_memory() -> Self {
        Self { path: None, connection: Mutex::default() }
    }

    /// Opens the store, checks its pages and takes its write lock. Returns how many decisions it holds.
    pub fn check(&self) -> Result<i64, StoreError> {
        self.write(|tables| match tables.0.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
            report if report == "ok" => tables.0.query_row("SELECT count(*) FROM ledger", [], |row| row.get(0)),
            report => Err(rusqlite::Error::SqliteFailure(
                rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT),
                Some(report),
            )),
        })
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&Tables) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        self.transaction(TransactionBehavior::Deferred, work)
    }

    /// Holds the write lock from the start, so that what `work` reads is still true when it writes.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&Tables) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        self.transaction(TransactionBehavior::Immediate, work)
    }

    fn transaction<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Tables) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        // A panic inside `work` rolled its transaction back, so the connection is sound.
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let run = || {
            let connection = match &mut *slot {
                Some(connection) => connection,
                empty => empty.insert(open(self.path())?),
            };
            let transaction = connection.transaction_with_behavior(behavior)?;
            let result = work(&Tables(&transaction))?;
            transaction.commit()?;
            Ok(result)
        };
        run().map_err(|fault| self.explain(&fault))
    }

    fn explain(&self, fault: &Fault) -> StoreError {
        let remedy = match fault {
            Fault::TooNew(_) => "upgrade Assent",
            Fault::Sql(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => "close the program that holds it",
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    "move it aside, and a new one will be made"
                }
                _ => "check that it can be written and that the disk has room",
            },
            Fault::Io(_) => "check that its folder can be written, or set ASSENT_HOME",
        };
        StoreError(format!("{}: {fault}; {remedy}", self.path().unwrap_or(Path::new("memory")).display()))
    }
}

/// Closing the last connection folds the write-ahead log into the file, which waits for the disk
/// and takes longer than all the rest of a decision by rule. So a short log is left for the next process.
impl Drop for Store {
    fn drop(&mut self) {
        let log = self.path.as_ref().map(|path| format!("{}-wal", path.display()));
        let is_short = log.and_then(|log| std::fs::metadata(log).ok()).is_some_and(|log| log.len() < MAX_LOG_BYTES);
        if let Ok(Some(connection)) = self.connection.get_mut() {
            let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_short);
        }
    }
}

pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn open(path: Option<&Path>) -> Result<Connection, Fault> {
    let mut connection = match path {
        Some(path) => {
            // SQLite gives its side files the permissions of this one.
            if !path.exists() {
                private::append(path)?;
            }
            Connection::open(std::path::absolute(path)?)?
        }
        None => Connection::open_in_memory()?,
    };
    connection.busy_timeout(LOCK_WAIT)?;
    // In write-ahead mode this survives any crash of the process, with no wait for the disk.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    // What is pruned must not linger in free pages.
    connection.pragma_update(None, "secure_delete", true)?;
    if version(&connection)? as usize != MIGRATIONS.len() {
        migrate(&mut connection)?;
    }
    Ok(connection)
}

fn version(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn migrate(connection: &mut Connection) -> Result<(), Fault> {
    // Changing the journal mode does not wait for other first users of a new store.
    let began = Instant::now();
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > LOCK_WAIT {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = version(&transaction)?;
    for step in MIGRATIONS.get(found as usize..).ok_or(Fault::TooNew(found))? {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}
