/* Sets apart the code that a starting server never runs. The kernel maps a file in large runs of pages, so without
   this an idle server has most of the binary in its resident set. */
SECTIONS {
  .text.cold : {
    *(.text.*gemm* .text.*candle* .text.*tokenizers* .text.*rayon* .text.*pulp* .text.*half* .text.*safetensors*)
    *(.text.*rustls* .text.*reqwest* .text.*hyper* .text.*2h2* .text.*4http* .text.*_http* .text.*axum* .text.*4ring* .text.*webpki* .text.*idna*)
    *(.text.*regex* .text.*aho_corasick* .text.*clap* .text.*indicatif* .text.*jsonc* .text.*similar* .text.*ignore* .text.*globset*)
    *(.text.*tree_sitter* .text.ts_* .text.ZSTD* .text.HUF* .text.*4jiff* .text.*toml* .text.*rusqlite*)
    *(.text.*5remem3cli* .text.*5remem3app* .text.*5remem4code* .text.*5remem8transfer* .text.*5remem8launcher* .text.*5remem5hosts*)
  }
}
INSERT AFTER .text;
