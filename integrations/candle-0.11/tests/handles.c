// candle opens cuBLAS and cuRAND with every GPU, and neither starts on the stand-in driver. Preloaded, these calls
// give it handles that the tests never use.

static char handle;

int cublasCreate_v2(void **created) { return *created = &handle, 0; }
int cublasSetStream_v2(void *blas, void *stream) { return 0; }
int cublasDestroy_v2(void *blas) { return 0; }

int curandCreateGenerator(void **created, int kind) { return *created = &handle, 0; }
int curandSetStream(void *generator, void *stream) { return 0; }
int curandSetPseudoRandomGeneratorSeed(void *generator, unsigned long long seed) { return 0; }
int curandDestroyGenerator(void *generator) { return 0; }
