//! The store in Valkey or Redis. Each operation is one run of `shared.lua`.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::{
    Client, Connection, FromRedisValue, InfoDict, RedisError, RedisResult, Script, ScriptInvocation,
};

use super::{Backend, Change, Count, FORMAT_VERSION, Listed, Written, duration, milliseconds};
use crate::StoreError;

const PATIENCE: Duration = Duration::from_secs(1);
/// After a failure, everything is refused at once for this long.
const PAUSE: Duration = Duration::from_millis(250);
/// A connection that has been idle for longer may have been closed, and is tried before it carries a write.
const TRUSTED_FOR: Duration = Duration::from_millis(250);
const MOST_IDLE: usize = 16;

pub struct Shared {
    client: Client,
    script: Script,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    /// Each with the time of its last use.
    idle: Vec<(Connection, Instant)>,
    /// The last failure, and when to try again.
    outage: Option<(StoreError, Instant)>,
}

impl Shared {
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let client = Client::open(url).map_err(|_| StoreError::BadAddress)?;
        // An error means that the process has its provider already.
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is small and quick to build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(Self { client, script: Script::new(include_str!("shared.lua")), pool: Mutex::default() })
    }

    fn on_table(&self, table: &str, operation: &str) -> ScriptInvocation<'_> {
        let mut invocation = self.script.prepare_invoke();
        invocation.key(&["values", "expiries", "size"].map(|part| format!("paddock:{part}:{table}")));
        invocation.arg(operation);
        invocation
    }

    /// Never repeats an operation, since one whose answer was lost may have been carried out.
    fn run<T: FromRedisValue>(&self, invocation: &ScriptInvocation) -> Result<T, StoreError> {
        let outcome =
            self.idle_connection()?.map_or_else(|| self.connect(), Ok).and_then(|mut connection| {
                Ok((invocation.invoke(&mut connection).map_err(|error| self.trouble(&error))?, connection))
            });
        let mut pool = self.pool.lock();
        match outcome {
            Ok((answer, connection)) => {
                if pool.outage.take().is_some() {
                    tracing::info!("the store is back");
                }
                if pool.idle.len() < MOST_IDLE {
                    pool.idle.push((connection, Instant::now()));
                }
                Ok(answer)
            }
            Err(error) => {
                pool.idle.clear();
                if pool.outage.replace((error.clone(), Instant::now() + PAUSE)).is_none() {
                    tracing::error!(%error, "refusing what needs the store until it is back");
                }
                Err(error)
            }
        }
    }

    fn idle_connection(&self) -> Result<Option<Connection>, StoreError> {
        let mut pool = self.pool.lock();
        if let Some((error, retry_at)) = &mut pool.outage {
            if Instant::now() < *retry_at {
                return Err(error.clone());
            }
            // This caller finds out whether the store is back; the others do not wait with it.
            *retry_at = Instant::now() + 2 * PATIENCE;
        }
        let idle = pool.idle.pop();
        drop(pool);
        Ok(idle.and_then(|(mut connection, used)| {
            (used.elapsed() < TRUSTED_FOR || redis::cmd("PING").exec(&mut connection).is_ok())
                .then_some(connection)
        }))
    }

    fn connect(&self) -> Result<Connection, StoreError> {
        let open = || -> RedisResult<_> {
            let mut connection = self.client.get_connection_with_timeout(PATIENCE)?;
            connection.set_read_timeout(Some(PATIENCE))?;
            connection.set_write_timeout(Some(PATIENCE))?;
            // A full store refuses even a write that would change nothing.
            if !redis::cmd("EXISTS").arg("paddock:format").query::<bool>(&mut connection)? {
                redis::cmd("SETNX").arg("paddock:format").arg(FORMAT_VERSION).exec(&mut connection)?;
            }
            Ok((redis::cmd("GET").arg("paddock:format").query(&mut connection)?, connection))
        };
        match open().map_err(|error| self.trouble(&error))? {
            (FORMAT_VERSION, mut connection) => match may_evict_any_key(&mut connection) {
                true => Err(StoreError::Evicts),
                false => Ok(connection),
            },
            (other, _) => Err(StoreError::OtherFormat(other)),
        }
    }

    /// A server's complaint may quote what it was sent.
    fn trouble(&self, error: &RedisError) -> StoreError {
        let cause =
            if error.is_timeout() { "it did not answer in time".to_owned() } else { error.to_string() };
        StoreError::Unavailable(match self.client.get_connection_info().redis_settings().password() {
            Some(password) if !password.is_empty() => cause.replace(password, "***"),
            _ => cause,
        })
    }
}

/// Eviction would drop a table's values or its expiry times without a word, and the latter would make its tokens
/// last for ever. An account that may not ask is taken on trust.
fn may_evict_any_key(connection: &mut Connection) -> bool {
    redis::cmd("INFO").arg("memory").query(connection).is_ok_and(|memory: InfoDict| {
        memory.get("maxmemory").is_some_and(|bytes: u64| bytes > 0)
            && memory.get("maxmemory_policy").is_some_and(|policy: String| policy.starts_with("allkeys"))
    })
}

impl Backend for Shared {
    fn get(&self, table: &str, key: &str) -> Result<Option<String>, StoreError> {
        self.run(self.on_table(table, "get").arg(key))
    }

    fn list(&self, table: &str) -> Result<Vec<Listed>, StoreError> {
        let rows: Vec<(String, u32, Option<i64>)> = self.run(&self.on_table(table, "list"))?;
        Ok(rows
            .into_iter()
            .map(|(key, bytes, left)| Listed { key, bytes, expires_in: left.map(duration) })
            .collect())
    }

    fn write(&self, table: &str, key: &str, change: &Change) -> Result<Written, StoreError> {
        let condition = match change.expected {
            Some(_) => "equal",
            None if change.only_if_absent => "absent",
            None => "any",
        };
        let numbers = [
            change.lifetime.map(milliseconds),
            change.quota.map(|quota| quota.entries.into()),
            change.quota.map(|quota| quota.bytes.into()),
        ];
        let answer: String = self.run(
            self.on_table(table, if change.value.is_some() { "put" } else { "remove" })
                .arg(&[key, condition, change.expected.unwrap_or_default(), change.value.unwrap_or_default()])
                .arg(&numbers.map(|number| number.map_or(String::new(), |number| number.to_string()))),
        )?;
        Ok(match answer.as_str() {
            "conflict" => Written::Conflict,
            "over quota" => Written::OverQuota,
            done => Written::Done { existed: done == "existed" },
        })
    }

    fn count(&self, name: &str, amount: u32, window: Duration) -> Result<Count, StoreError> {
        let (total, left) = self.run(
            self.script
                .key(format!("paddock:count:{name}"))
                .arg("count")
                .arg(amount)
                .arg(milliseconds(window)),
        )?;
        Ok(Count { total, resets_in: duration(left) })
    }
}
