/* Sets apart the code that a starting server never runs. The kernel maps a file in large runs of pages, so without
   this an idle server has most of the binary in its resident set. */
SECTIONS {
  .text.cold : {
    *(.text.*gemm* .text.*candle* .text.*tokenizers* .text.*rayon* .text.*pulp* .text.*half* .text.*safetensors*)
    *(.text.*rustls* .text.*reqwest* .text.*hyper* .text.*2h2* .text.*4http* .text.*_http* .text.*axum* .text.*4ring* .text.*webpki* .text.*idna*)
    *(.text.*regex* .text.*aho_corasick* .text.*clap* .text.*indicatif* .text.*jsonc* .text.*similar* .text.*ignore* .text.*globset*)
    *(.text.*tree_sitter* .text.ts_* .text.ZSTD* .text.HUF* .text.*4jiff* .text.*toml* .text.*rusqlite*)
    *sqlite3.o(.text .text.*)
    *(.text.*streamable* .text.*5tokio3net* .text.*3mio* .text.*3zip* .text.*serde_path* .text.*backtrace* .text.*demangle* .text.*miniz*)
    *(.text.*unicode* .text.*icu_* .text.*3url* .text.*base64* .text.*stemmers* .text.*tempfile* .text.*gimli* .text.*addr2line* .text.*5slice4sort*)
    *(.text.*5remem3ops* .text.*5remem6search* .text.*5remem8sessions* .text.*5remem5store* .text.*5remem7meaning* .text.*5remem6memory*)
    *(.text.*5remem6render* .text.*5remem7project* .text.*5remem4text* .text.*5remem5hooks*)
    *(.text.*postgres* .text.*argon2* .text.*blake2* .text.*prometheus* .text.*x509* .text.*3der* .text.*stringprep* .text.*multi_thread*)
    *(.text.*5remem5serve* .text.*5remem6ledger* .text.*5remem4sync* .text.*5remem4team* .text.*tower* .text.*matchit* .text.*urlencoded*)
    *(.text.*5remem3cli* .text.*5remem3app* .text.*5remem4code* .text.*5remem8transfer* .text.*5remem8launcher* .text.*5remem5hosts*)
  }
}
INSERT AFTER .text;
