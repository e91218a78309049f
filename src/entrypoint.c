void R_init_genokern_extendr(void *dll);
void register_extendr_panic_hook(void);

void R_init_genokern(void *dll) {
  register_extendr_panic_hook();
  R_init_genokern_extendr(dll);
}
