//! The team server, on SQLite and on PostgreSQL.

mod clients;
mod code;
mod laptops;
mod oauth;
mod operations;
mod workspaces;
