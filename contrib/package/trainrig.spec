# SPDX-License-Identifier: Apache-2.0
# contrib/package/build defines trainrig_version, slurm_release and configure_options.
%{!?trainrig_version:%{error:define trainrig_version, or run contrib/package/build rpm}}
%{!?slurm_release:%{error:define slurm_release, such as 24.11}}
%global next_release %(echo %{slurm_release} | awk -F. '{ printf "%%d.%%02d", $1, $2 + 1 }')

Name:           trainrig
Version:        %{trainrig_version}
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Slurm plugin that refuses impossible training jobs at submit
License:        Apache-2.0
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make pkgconfig iniparser-devel json-c-devel libyaml-devel lua-devel
BuildRequires:  fuse3-devel libseccomp-devel
BuildRequires:  slurm-devel >= %{slurm_release}, slurm-devel < %{next_release}
Requires:       slurm >= %{slurm_release}, slurm < %{next_release}

%description
trainrig checks a training job's layout, batch, allocator settings and GPU
needs when it is submitted, and prepares the jobs that it accepts.

This build loads in Slurm %{slurm_release} only. It does nothing until
plugstack.conf includes %{_datadir}/trainrig/plugstack.conf.

%prep
%setup -q

%build
%configure %{?configure_options}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
# The controller's filter is there only if configure found Lua.
mkdir -p %{buildroot}%{_libdir}/trainrig

%files
%license LICENSE
%{_bindir}/trainrig
%{_libdir}/slurm/spank_trainrig.so
%{_libdir}/trainrig
%{_libexecdir}/trainrig
%{_datadir}/trainrig
%{_datadir}/bash-completion/completions/trainrig
%{_mandir}/man*/*
