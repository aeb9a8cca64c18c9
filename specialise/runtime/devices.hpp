// The machine's devices, and the choice between them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "specialise/runtime/device.hpp"

namespace kiln::runtime {

Device& host();

/// The GPUs; none if there is no working driver, or if this process was forked from one that had started it.
std::span<Device* const> gpus();

/// Throws a `DeviceError` that says why there is no such GPU.
Device& gpu(int ordinal);

/// This process's place among those that divide the machine's GPUs between them.
struct Sharing {
  int position = 0;
  int processes = 1;
};

void share_gpus(Sharing sharing);

/// This process's share of `gpus()`, dealt in turn. Processes that outnumber the GPUs have one each, in common.
std::vector<Device*> own_gpus();

/// The first of these, which is used unless another is named. Throws like `gpu`.
Device& default_gpu();

/// Has the next of the above ask the driver again.
void forget_gpus();

/// `target`, unless it is `automatic` and `KILN_TARGET` names another.
Target requested(Target target);

/// Never `automatic`. It does not check that a target which was asked for is there.
Target resolve(Target target);

/// One of the devices of `resolve(target)`: the default one, unless there is an ordinal.
Device& device_of(Target target, std::optional<int> ordinal = {});

/// The GPU whose memory this is, else the host. Asking starts no context on any GPU.
Device& owner_of(const void* address);

/// A queue on the caller's stream.
std::shared_ptr<Queue> borrow_stream(CUstream_st* stream);

/// `memcpy`, on several threads if it is long.
void copy_on_host(const Transfer& transfer);

/// The same for all devices that behave alike, as "NVIDIA H200 (sm_90)". A GPU's ends with its architecture.
std::string model_of(const Device& device);

/// "12.4" for 12040.
std::string cuda_version_text(int version);

}  // namespace kiln::runtime
