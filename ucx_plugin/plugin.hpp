#pragma once

// Registers the transport, once, with the UCX whose libucs or libuct holds `address`.
extern "C" [[gnu::visibility("default")]] void plait_ucx_attach(const void* address) noexcept;
