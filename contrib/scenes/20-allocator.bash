# SPDX-License-Identifier: Apache-2.0
scene "Allocator settings that PyTorch would abort on, or misread, are refused"
show_refused srun --train-alloc=expandable_segments=True true
show_refused srun --train-alloc=max_split_size_mb:32GB true

scene "The site's defaults, the user's variable and the option are merged by key"
set_policy "alloc_default = expandable_segments:True,max_split_size_mb:512"
user=(env PYTORCH_ALLOC_CONF=max_split_size_mb:128)
option=--train-alloc=pinned_num_register_threads:8
show "${user[@]}" trainrig check --policy="$POLICY" "$option"
show "${user[@]}" srun "$option" printenv PYTORCH_CUDA_ALLOC_CONF

scene "TMA descriptors are checked at submit too, with no GPU"
show_refused srun --gpus=1 --train-tma=bf16:4096x50257:128x64 true
