//! The ledger in PostgreSQL.

use std::time::Duration;

use anyhow::{Context, Result};
use postgres::{
    Client, Config, Statement,
    config::{Host, SslMode},
    types::{ToSql, Type},
};
use rustc_hash::FxHashMap;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::db::{Driver, Row, Value};
use crate::{refuse, system::http};

/// A replica that hangs while it holds a workspace must not hold up the others, and a receipt must mean "on disk".
const SESSION: &str = "SET idle_in_transaction_session_timeout = '60s'; SET lock_timeout = '70s'; \
    SET default_transaction_isolation = 'read committed'; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[derive(Clone)]
pub struct Address {
    config: Config,
    tls: Option<MakeRustlsConnect>,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        // The driver has only one mode that insists on TLS, and we verify in every mode.
        let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
        if url.contains("sslrootcert=") {
            refuse!("leave sslrootcert out of the database URL, and name that file in SSL_CERT_FILE");
        }
        // The URL may hold a password, so it is not repeated.
        let Some(mut config) = url.parse::<Config>().ok().filter(|config| !config.get_hosts().is_empty()) else {
            refuse!("cannot read the database URL; write it like postgres://USER:PASSWORD@HOST:5432/DATABASE");
        };
        config
            .application_name("remem")
            .connect_timeout(Duration::from_secs(5))
            .tcp_user_timeout(Duration::from_secs(30));
        config.keepalives_idle(Duration::from_secs(30));
        let is_local = config.get_hosts().iter().all(|host| match host {
            Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()),
            Host::Unix(_) => true,
        });
        if config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
        }
        http::choose_cryptography();
        let tls = (config.get_ssl_mode() != SslMode::Disable)
            .then(rustls::ClientConfig::with_platform_verifier)
            .transpose()?;
        Ok(Self { config, tls: tls.map(MakeRustlsConnect::new) })
    }

    pub fn connect(&self) -> Result<Postgres> {
        let mut client = match &self.tls {
            None => self.config.connect(postgres::NoTls).context("cannot reach PostgreSQL; check the database URL"),
            Some(tls) => self.config.connect(tls.clone()).context(
                "cannot reach PostgreSQL over TLS; check the database URL, name its CA in SSL_CERT_FILE, or add ?sslmode=disable",
            ),
        }?;
        client.batch_execute(SESSION)?;
        Ok(Postgres { address: self.clone(), client, statements: FxHashMap::default(), is_in_transaction: false })
    }
}

pub struct Postgres {
    address: Address,
    client: Client,
    statements: FxHashMap<String, Statement>,
    is_in_transaction: bool,
}

impl Postgres {
    /// A kept connection dies with a restart of the database. Outside a transaction we only read, so trying again is safe.
    fn attempt<T>(&mut self, work: impl Fn(&mut Self) -> Result<T, postgres::Error>) -> Result<T> {
        match work(self) {
            Err(_) if !self.is_in_transaction => {
                *self = self.address.connect()?;
                Ok(work(self)?)
            }
            outcome => Ok(outcome?),
        }
    }
}

impl Driver for Postgres {
    fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Row>> {
        let typed = |value: &Value| -> (Box<dyn ToSql + Sync>, Type) {
            match value {
                Value::Number(number) => (Box::new(*number), Type::INT8),
                // PostgreSQL's text cannot hold this one character.
                Value::Text(text) => (Box::new(text.replace('\0', "\u{fffd}")), Type::TEXT),
            }
        };
        let (values, types): (Vec<_>, Vec<_>) = values.iter().map(typed).unzip();
        let values: Vec<_> = values.iter().map(|value| &**value).collect();
        let rows = self.attempt(|Self { client, statements, .. }| {
            if !statements.contains_key(sql) {
                statements.insert(sql.to_owned(), client.prepare_typed(sql, &types)?);
            }
            client.query(&statements[sql], &values)
        })?;
        let read = |row: postgres::Row| {
            let column = |at: usize| match *row.columns()[at].type_() {
                Type::INT8 => row.try_get(at).map(Value::Number),
                _ => row.try_get::<_, String>(at).map(Value::from),
            };
            Ok(Row((0..row.len()).map(column).collect::<Result<Vec<_>, _>>()?.into_iter()))
        };
        rows.into_iter().map(read).collect()
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.attempt(|db| db.client.batch_execute(sql))?;
        self.is_in_transaction &= !["COMMIT", "ROLLBACK"].contains(&sql);
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        self.script("BEGIN")?;
        self.is_in_transaction = true;
        Ok(())
    }

    fn lock_all(&mut self) -> Result<()> {
        // "remem" in ASCII.
        self.script("SELECT pg_advisory_xact_lock(491327284589)")
    }

    fn scrub(&mut self) -> Result<()> {
        self.script("VACUUM changes, branches, blobs")
    }
}
