/* Runs OpenSSL's SHA-512 and AES-GCM between two breakpoints, for the test that traces it. */
#include <openssl/evp.h>

#include "tests/cpu/cpu.h"

static unsigned char input[1024], output[2048];

static void hash_and_encrypt(EVP_MD_CTX *hash, EVP_CIPHER_CTX *cipher)
{
    int size;
    EVP_DigestUpdate(hash, input, sizeof input / 2);
    EVP_EncryptUpdate(cipher, output, &size, input, sizeof input);
}

__attribute__((noinline)) void steps(EVP_MD_CTX *hash, EVP_CIPHER_CTX *cipher)
{
    __asm__ volatile(TEST_BREAKPOINT ::: "memory");
    hash_and_encrypt(hash, cipher);
    __asm__ volatile(TEST_BREAKPOINT ::: "memory");
}

int main(void)
{
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();

    EVP_DigestInit(hash, EVP_sha512());
    EVP_EncryptInit(cipher, EVP_aes_256_gcm(), input, input);
    hash_and_encrypt(hash, cipher);
    steps(hash, cipher);
    EVP_MD_CTX_free(hash);
    EVP_CIPHER_CTX_free(cipher);
    return 0;
}
