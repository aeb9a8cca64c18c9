#include "specialise/runtime/compiled.hpp"

namespace kiln::runtime {

Compiled::Compiled(Parts parts)
    : plan_(std::make_shared<const Plan>(std::move(parts.plan))),
      shortcut_(parts.target == Target::cpu ? Shortcut::of(*plan_) : std::nullopt),
      target_(parts.target),
      source_(std::move(parts.source)),
      image_for_(std::move(parts.image_for)),
      from_cache_(parts.from_cache),
      tuned_(std::move(parts.tuned)) {}

const Loaded* Compiled::find(const Device& device) const {
  for (const OnDevice* known = newest_.load(std::memory_order_acquire); known != nullptr; known = known->next) {
    if (known->device == &device) return &known->loaded;
  }
  return nullptr;
}

const Loaded& Compiled::load_on(Device& device) const {
  if (const Loaded* known = find(device)) return *known;
  const std::scoped_lock lock(mutex_);
  if (const Loaded* known = find(device)) return *known;

  Loaded loaded = {device.load(image_for_(device), plan_->entries), nullptr};
  if (const auto& bytes = plan_->literal_bytes; !bytes.empty()) {
    Queue& queue = device.default_queue();
    loaded.literals = std::make_shared<Storage>(queue, device.pool().allocate(bytes.size(), queue), bytes.size());
    queue.upload({loaded.literals->address(), bytes.data(), bytes.size()});
  }
  devices_.push_front({&device, std::move(loaded), newest_});
  newest_ = &devices_.front();
  return devices_.front().loaded;
}

void Compiled::call(const Invocation& invocation) const {
  Queue& queue = choose_queue(target_, invocation);
  const Loaded& loaded = load_on(queue.device());
  if (shortcut_ && shortcut_->call(loaded, invocation, queue)) return;
  Call call(plan_->signature, invocation, queue);
  execute(plan_, loaded, call);
}

Report Compiled::report() const {
  Report report = {.kernels = plan_->kernel_count,
                   .scratch_bytes = plan_->scratch_bytes,
                   .result_shapes = {},
                   .checks = plan_->check_count,
                   .from_cache = from_cache_,
                   .stored = plan_->stored,
                   .scratch_varies = plan_->scratch_varies,
                   .shapes = plan_->shapes,
                   .tuning = plan_->tuning};
  for (std::size_t port = 0; port < plan_->results.size(); ++port) {
    if (plan_->signature.results[port].rank > 0) report.result_shapes.push_back(plan_->results[port].sizes);
  }
  return report;
}

}  // namespace kiln::runtime
